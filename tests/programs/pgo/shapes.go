// Nearly every call through the interface is of a square.
package main

type shape interface{ area() int }
type square struct{ side int }
type circle struct{ radius int }

func (s *square) area() int { return s.side * s.side % (s.side + 7) }
func (c *circle) area() int { return 3 * c.radius * c.radius }

//go:noinline
func total(shapes []shape) (sum int) {
	for _, s := range shapes {
		sum += s.area()
	}
	return sum
}

func main() {
	shapes := []shape{&circle{1}}
	for i := 0; i < 1000; i++ {
		shapes = append(shapes, &square{i})
	}
	sum := 0
	for i := 0; i < 60000; i++ {
		sum += total(shapes)
	}
	println(sum)
}
