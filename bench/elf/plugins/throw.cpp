namespace {

volatile int cleanups;

struct Cleanup {
  ~Cleanup() { cleanups = cleanups + 1; }
};

[[gnu::noinline]] void descend(int depth) {
  const Cleanup cleanup;
  if (depth == 0) throw 1;
  if (depth > 0) descend(depth - 1);
}

}  // namespace

extern "C" void throw_through(int frames) { descend(frames); }
