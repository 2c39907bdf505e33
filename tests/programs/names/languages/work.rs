#[inline(never)]
fn spin<T>() {
    let mut place = 0;
    for _ in 0..200_000_000 {
        unsafe { std::ptr::write_volatile(&mut place, std::mem::size_of::<T>()) };
    }
}

fn main() {
    spin::<u8>();
    spin::<Option<(u32, &str, f32)>>();
    spin::<Option<(u32, &str, f64)>>();
}
