/* The atomic counters of team.pxi, and a way to wait for them. */
#include <stdint.h>

#if defined(_MSC_VER)
#include <windows.h>
#define rf_load(at) InterlockedOr64((volatile LONG64 *)(at), 0)
#define rf_store(at, value) InterlockedExchange64((volatile LONG64 *)(at), value)
#define rf_fetch_add(at, value) InterlockedExchangeAdd64((volatile LONG64 *)(at), value)
#define rf_yield() SwitchToThread()
#else
#include <sched.h>
#define rf_load(at) __atomic_load_n(at, __ATOMIC_ACQUIRE)
#define rf_store(at, value) __atomic_store_n(at, value, __ATOMIC_RELEASE)
#define rf_fetch_add(at, value) __atomic_fetch_add(at, value, __ATOMIC_ACQ_REL)
#define rf_yield() sched_yield()
#endif
