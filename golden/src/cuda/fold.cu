extern "C" __attribute__((global, launch_bounds(THREADS))) void fold(int *p) { p[0] = p[1] * FACTOR + p[2]; }
extern "C" __attribute__((global)) void clear(int *p) { p[0] = 0; }
static __attribute__((device)) int north = 1, east = 2, south = 3, west = 4, up = 5, down = 6;
void use(void *);
void name() { use(&north); use(&east); use(&south); use(&west); use(&up); use(&down); }
