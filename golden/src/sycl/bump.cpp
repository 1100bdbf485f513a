#include <sycl/detail/core.hpp>
void bump(sycl::queue& q, int* p) { q.single_task([=] { p[0] += 7; }); }
