__thread long counter;
/* Too large for the spare static TLS that glibc gives to descriptors, so that both loaders use dynamic TLS. */
__thread char padding[4096];

__attribute__((noinline)) static void count(void) { ++counter; }

void run(long times) {
  while (times-- > 0) count();
}
