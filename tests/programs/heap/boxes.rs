// Leaks a vector of 5,000 bytes, and drops one of 8,000.
fn black_box<T>(value: Vec<T>) -> Vec<T> {
    unsafe { std::ptr::read_volatile(&value.as_ptr()) };
    value
}

#[inline(never)]
fn forget() {
    std::mem::forget(black_box(vec![1u8; 5000]));
}

#[inline(never)]
fn borrow() {
    black_box((0..1000u64).collect::<Vec<_>>());
}

fn main() {
    forget();
    borrow();
}
