// Preloaded into a process, this gives it a bad disk and a bad clock. Its switches are symbolic
// links in the directory $PRELOAD_SWITCHES, since a link appears at once with its whole value.
//
//   full          No file can grow.
//   failing       Every sync fails.
//   hold -> TEXT  Once TEXT has been written, a sync sets `held` and waits until `hold` is off.
//   lying         That sync sets `held` and does not wait.
//   clock -> N    The time of day is N seconds off.
//   skipped -> N  N more seconds seem to have passed, on the monotonic clock too.
//   stopped       No other time passes, until the switch is off and the clocks catch up.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { VALUE_BYTES = 128, WAKE_MILLIS = 20, NANOS = 1000000000 };

static int switches = -1;

__attribute__((constructor)) static void find_switches(void) {
    const char *directory = getenv("PRELOAD_SWITCHES");
    if (directory) switches = open(directory, O_DIRECTORY | O_CLOEXEC);
}

static bool get(const char *name, char value[VALUE_BYTES]) {
    int callers_errno = errno;
    ssize_t length = readlinkat(switches, name, value, VALUE_BYTES - 1);
    value[length < 0 ? 0 : length] = '\0';
    errno = callers_errno;
    return length > 0;
}

static bool is_on(const char *name) {
    char value[VALUE_BYTES];
    return get(name, value);
}

static void turn_on(const char *name) {
    if (symlinkat("on", switches, name) != 0 && errno != EEXIST) abort();
}

// Both databases write their logs with this call.
ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    struct stat status;
    if (is_on("full") && fstat(file, &status) == 0 && offset + (off64_t)count > status.st_size) {
        if (offset >= status.st_size) {
            errno = ENOSPC;
            return -1;
        }
        count = status.st_size - offset;
    }
    char text[VALUE_BYTES];
    if (get("hold", text) && memmem(bytes, count, text, strlen(text))) turn_on("written");
    return syscall(SYS_pwrite64, file, bytes, count, offset);
}

ssize_t pwrite(int file, const void *bytes, size_t count, off_t offset) {
    return pwrite64(file, bytes, count, offset);
}

static int sync_with(long call, int file) {
    if (is_on("failing")) {
        errno = EIO;
        return -1;
    }
    if (is_on("written")) {
        turn_on("held");
        while (is_on("written") && is_on("hold") && !is_on("lying")) usleep(1000);
    }
    return syscall(call, file);
}

int fsync(int file) { return sync_with(SYS_fsync, file); }

int fdatasync(int file) { return sync_with(SYS_fdatasync, file); }

// While the clocks are stopped, replaces `now` with the clock's first reading since.
static void hold_if_stopped(clockid_t clock, struct timespec *now) {
    static atomic_llong first_readings[2];
    atomic_llong *first = &first_readings[clock == CLOCK_MONOTONIC];
    if (!is_on("stopped")) {
        *first = 0;
        return;
    }
    long long held = 0;
    if (!atomic_compare_exchange_strong(first, &held, now->tv_sec * NANOS + now->tv_nsec)) {
        *now = (struct timespec){.tv_sec = held / NANOS, .tv_nsec = held % NANOS};
    }
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = syscall(SYS_clock_gettime, clock, now);
    char seconds[VALUE_BYTES];
    if (result == 0 && clock == CLOCK_REALTIME && get("clock", seconds)) {
        now->tv_sec += atol(seconds);
    }
    bool can_skip = clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
    if (result == 0 && can_skip) hold_if_stopped(clock, now);
    if (result == 0 && can_skip && get("skipped", seconds)) now->tv_sec += atol(seconds);
    return result;
}

// An event loop that sleeps until its next timer would not notice a skip, so it wakes early.
int epoll_wait(int poller, struct epoll_event *events, int most, int millis) {
    if (is_on("skipped") && (millis < 0 || millis > WAKE_MILLIS)) millis = WAKE_MILLIS;
    return epoll_pwait(poller, events, most, millis, NULL);
}
