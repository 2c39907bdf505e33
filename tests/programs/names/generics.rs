//! Two instances of one generic function, and enough of the standard library to inline.
use std::collections::{BTreeMap, HashMap};

#[inline(never)]
fn checksum<T: AsRef<[u8]>>(bytes: T, rounds: u64) -> u64 {
    let mut sum = 0u64;
    for round in 0..rounds {
        for byte in bytes.as_ref() {
            sum = sum.rotate_left(5) ^ round.wrapping_mul(u64::from(*byte));
        }
    }
    sum
}

fn main() {
    let mut counts = HashMap::new();
    for word in std::env::args() {
        *counts.entry(word).or_insert(0u8) += 1;
    }
    let sorted: BTreeMap<_, _> = counts.iter().collect();
    let seed = sorted.len() as u8;
    let rounds = 40_000_000 * u64::from(seed);
    println!(
        "{:?} {}",
        sorted,
        checksum([seed, 2], rounds) ^ checksum([seed, 2, 3], rounds)
    );
}
