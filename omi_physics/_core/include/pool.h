// A work-stealing thread pool for parallel loops.
//
// A stage is one loop, cut into blocks of items that the threads claim. The caller works too. A
// stage ends when its blocks are done, not when every thread has arrived, so a descheduled thread
// that holds no block delays nobody.
#pragma once
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "out_of_line.h"
#include "platform.h"

// Processes items first..last-1. `worker` is below the thread count, and 0 for the caller.
typedef void (*Job)(void* context, int first, int last, int worker);

// The threads of a Pool. Their number, `size`, includes the caller's.
class WorkerThreads {
  public:
    explicit WorkerThreads(int size) : ranges(size) {
        try {
            for (int i = 1; i < size; i++) threads.emplace_back([this, i] { worker_loop(i); });
        } catch (const std::exception&) {  // out of threads or memory: the others take their blocks
        }
    }

    ~WorkerThreads() {
        closing = true;
        start_stage();
        for (auto& thread : threads) thread.join();
    }

    int size() const { return int(ranges.size()); }

    // Gives each thread an equal range of blocks, and returns when all are done. A failed
    // allocation in any of them is thrown again here.
    void run(Job job_, void* context_, int first_, int last_, int grain_) {
        job = job_, context = context_, first = first_, last = last_, grain = grain_;
        uint64_t blocks = (last - first + grain - 1) / grain, count = ranges.size();
        pending.store(int(blocks), std::memory_order_relaxed);
        for (uint64_t i = 0; i < count; i++) {
            uint64_t range = (blocks * (i + 1) / count) << 32 | blocks * i / count;
            ranges[i].range.store(range, std::memory_order_release);
        }
        start_stage();
        work(0);
        for (int spins = 0; pending.load(std::memory_order_acquire); spins++) relax(spins);
        if (out_of_memory.exchange(false)) throw std::bad_alloc();
    }

  private:
    struct alignas(64) BlockRange {
        std::atomic<uint64_t> range{0};  // next block in the low half, end in the high half
    };
    static constexpr int PAUSES = 2000, YIELDS = 500;  // about half a millisecond before parking

    // Waits briefly in a spin loop: by a pause instruction at first, then by yielding.
    static void relax(int spins) {
        if (spins >= PAUSES) return std::this_thread::yield();
        platform::spin_hint();
    }

    void start_stage() {
        stage++;
        if (parked) {
            std::lock_guard<std::mutex> guard(lock);
            wake_up.notify_all();
        }
    }

    // Runs blocks until none is left: its own range from the front, which keeps its data in its
    // cache, then the others' ranges from the back. The job is read only after a claim, because a
    // claimed block keeps the stage from ending.
    void work(int worker) {
        int done = 0;
        for (int i = 0; i < size(); i++) {
            auto& range = ranges[(worker + i) % size()].range;
            uint64_t seen = range.load(std::memory_order_acquire);
            while (uint32_t(seen) < seen >> 32) {
                uint64_t rest = i ? seen - (uint64_t(1) << 32) : seen + 1;
                if (!range.compare_exchange_weak(seen, rest)) continue;
                int from = first + grain * int(i ? rest >> 32 : uint32_t(seen));
                try {
                    job(context, from, from + grain < last ? from + grain : last, worker);
                } catch (const std::bad_alloc&) {
                    out_of_memory = true;
                }
                done++;
                seen = range.load(std::memory_order_acquire);
            }
        }
        if (done) pending.fetch_sub(done, std::memory_order_release);
    }

    // Waits for each stage, spinning at first and then parked on the condition variable.
    void worker_loop(int worker) {
        // A thread's first use of exceptions allocates, and aborts if it cannot. So use them now.
        [[maybe_unused]] volatile int in_flight = std::uncaught_exceptions();
        for (uint64_t seen = 0;;) {
            for (int spins = 0; stage == seen && spins < PAUSES + YIELDS; spins++) relax(spins);
            if (stage == seen) {
                std::unique_lock<std::mutex> guard(lock);
                parked++;
                wake_up.wait(guard, [&] { return stage != seen; });
                parked--;
            }
            seen = stage;
            if (closing) return;
            work(worker);
        }
    }

    std::vector<BlockRange> ranges;
    std::vector<std::thread> threads;
    std::mutex lock;
    std::condition_variable wake_up;
    alignas(64) std::atomic<uint64_t> stage{0};  // how many stages have started
    std::atomic<int> parked{0};
    std::atomic<bool> closing{false}, out_of_memory{false};
    Job job;
    void* context;
    int first, last, grain;
    alignas(64) std::atomic<int> pending{0};  // blocks of this stage that are not done
};

// A world's thread pool. It starts its threads when a stage first needs them.
class Pool {
  public:
    int threads = 1;

    ~Pool() { check(); }

    // Drops the threads if their number is out of date or the process has forked. Call it before
    // each step. A forked child has the workers' memory but no threads to join, so it leaks that
    // memory.
    void check() {
        if (workers && owner != platform::process_id()) (void)workers.release();
        if (workers && workers->size() != threads) workers.reset();
    }

    // Runs `job` over first..last-1 in blocks of `grain` items, or in one call if there is one
    // thread.
    void run(Job job, void* context, int first, int last, int grain) {
        if (last <= first) return;
        if (threads == 1 || last - first <= grain) {
            return call_out_of_line(job, context, first, last, 0);
        }
        if (!workers) {
            workers = std::make_unique<WorkerThreads>(threads);
            owner = platform::process_id();
        }
        workers->run(job, context, first, last, grain);
    }

  private:
    std::unique_ptr<WorkerThreads> workers;
    long owner = 0;
};
