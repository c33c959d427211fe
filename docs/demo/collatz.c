/* For the demo's object file: how many steps take `number` to 1. */
int collatz_steps(unsigned long number) {
  int steps = 0;
  for (; number > 1; ++steps) number = number % 2 == 0 ? number / 2 : 3 * number + 1;
  return steps;
}
