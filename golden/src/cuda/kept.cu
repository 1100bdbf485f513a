extern __attribute__((device)) int first, second, third;
extern "C" __attribute__((global)) void touch(int *p) { *p += 1; }
void use(void *);
void name() { use(&first), use(&second), use(&third); }
