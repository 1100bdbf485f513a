#define DEVICE __attribute__((device))
extern "C" DEVICE int vprintf(const char *, const char *);
static DEVICE int gain = 1, bias = 2, floor_ = 3, ceiling = 4;
static DEVICE double scale = 0.5;
static DEVICE char mask[3] = {1, 2, 4};
static DEVICE int *current = &floor_;
static DEVICE long hits, misses;
extern "C" __attribute__((global)) void apply(int *p) { *p += KNOB; vprintf("in " __FILE__, 0); }
void use(void *);
void name() {
  use(&gain), use(&bias), use(&floor_), use(&ceiling), use(&scale), use(&mask), use(&current), use(&hits), use(&misses);
}
