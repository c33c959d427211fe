#pragma once

#include <semaphore.h>

#include <functional>
#include <thread>

namespace dlgraft::test {

class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, 0, 0); }
  void post() { sem_post(&semaphore_); }
  void wait() {
    while (sem_wait(&semaphore_) != 0) {
    }
  }

 private:
  sem_t semaphore_;
};

// A thread that lives between the jobs that it is given.
class Worker {
 public:
  Worker() {
    run([] {});
  }
  ~Worker() {
    run(nullptr);
    thread_.join();
  }

  // Returns when the job is done.
  void run(std::function<void()> job) {
    job_ = std::move(job);
    given_.post();
    if (job_) done_.wait();
  }

 private:
  std::function<void()> job_;
  Semaphore given_;
  Semaphore done_;
  std::thread thread_{[this] {
    for (given_.wait(); job_; given_.wait()) {
      job_();
      done_.post();
    }
  }};
};

}  // namespace dlgraft::test
