// Nearly every call through the trait is of a square.
trait Shape {
    fn area(&self) -> u64;
}
struct Square(u64);
struct Circle(u64);

impl Shape for Square {
    fn area(&self) -> u64 {
        self.0 * self.0 % (self.0 + 7)
    }
}

impl Shape for Circle {
    fn area(&self) -> u64 {
        3 * self.0 * self.0
    }
}

#[inline(never)]
fn total(shapes: &[Box<dyn Shape>]) -> u64 {
    shapes.iter().map(|shape| shape.area()).sum()
}

fn main() {
    let mut shapes: Vec<Box<dyn Shape>> = vec![Box::new(Circle(1))];
    for side in 0..1000 {
        shapes.push(Box::new(Square(side)));
    }
    let sum: u64 = (0..60000).map(|i| total(&shapes[i % 2..])).sum();
    println!("{}", sum);
}
