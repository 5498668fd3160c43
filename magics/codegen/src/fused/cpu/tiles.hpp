// Tiles of a grid of three axes.
#define APART static __attribute__((noinline))
namespace tile {
struct Point { int64_t at[3]; };
// The points from `lo` up to but not including `hi`.
struct Box { int64_t lo[3], hi[3]; };
// No bound.
constexpr int64_t far = 1L << 62;

// The tile with this number, counting along the last axis first.
INLINE Box numbered(int64_t number, Point size, Point grid) {
  Box own;
#pragma unroll
  for (int axis = 2; axis >= 0; --axis) {
    const int64_t count = (grid.at[axis] + size.at[axis] - 1) / size.at[axis];
    own.lo[axis] = number % count * size.at[axis];
    own.hi[axis] = np::minimum(own.lo[axis] + size.at[axis], grid.at[axis]);
    number /= count;
  }
  return own;
}

// What a group of stages has to cover around a tile, and the bounds outside which it is not needed.
struct Reach { int64_t before[3], after[3]; Box needed; };

APART void cover(Box* boxes, const Reach* reaches, int count, const Box& own) {
#pragma nounroll
  for (int group = 0; group < count; ++group)
    for (int axis = 0; axis < 3; ++axis) {
      const Reach& reach = reaches[group];
      boxes[group].lo[axis] = np::maximum(own.lo[axis] - reach.before[axis], reach.needed.lo[axis]);
      boxes[group].hi[axis] = np::minimum(own.hi[axis] + reach.after[axis], reach.needed.hi[axis]);
    }
}

// Addresses to fetch early: the first, and the bytes from one slice, row and point to the next.
struct Stream { uint64_t start, slice, row, point; };
template <class T> INLINE Stream stream(const T* array, int64_t first, int64_t slice, int64_t row, int64_t point) {
  return {uint64_t(array) + first * sizeof(T), slice * sizeof(T), row * sizeof(T), point * sizeof(T)};
}

// One of several equal parts of the box's rows, from its own start. Its `point` is for a turn of a loop of so many lanes.
INLINE Stream part(Stream whole, const Box& box, int64_t lanes, int64_t number, int64_t parts) {
  const int64_t first = box.lo[2] + (box.hi[2] - box.lo[2]) * number / parts;
  return {whole.start + first * whole.point, whole.slice, whole.row, (lanes * whole.point + parts - 1) / parts};
}

// To the second cache. It never faults, whatever the address.
extern "C" __attribute__((sycl_device)) void llvm_prefetch(const void*, int, int, int) noexcept __asm__("llvm.prefetch.p4");
INLINE void fetch(uint64_t address) { llvm_prefetch((const void*)address, 0, 2, 1); }

// For an array that is read only at the grid's edges, where the processor sees no pattern to follow.
APART void fetch_row_ends(const Stream& from, int64_t slices, const Box& own, int64_t above, int64_t below) {
#pragma nounroll
  for (int64_t count = 0; count < slices * (above + own.hi[1] - own.lo[1] + below); ++count) {
    const uint64_t row = from.start + count % slices * from.slice + (own.lo[1] - above + count / slices) * from.row;
    fetch(row + own.lo[2] * from.point), fetch(row + (own.hi[2] - 1) * from.point);
  }
}

// Copies the whole cache lines of a row past the cache, and the elements at its ends as usual.
template <class T> INLINE void stream_row(T* to, const T* from, int64_t count) {
  constexpr int N = 64 / sizeof(T);
  const int64_t head = np::minimum<int64_t>(-uint64_t(to) % 64 / sizeof(T), count);
  int64_t at = 0;
#pragma nounroll
  for (; at < head; ++at) to[at] = from[at];
#pragma nounroll
  for (; at + N <= count; at += N) vec::stream(to + at, vec::load<N>(from + at));
#pragma nounroll
  for (; at < count; ++at) to[at] = from[at];
}

// Lists a ring's slots over and over, so that those before and after any one are found with no division.
template <class T> APART void list_slots(T** list, int length, T* first, int slots, int64_t size) {
#pragma nounroll
  for (int place = 0, slot = 0; place < length; ++place, slot = slot + 1 < slots ? slot + 1 : 0) list[place] = first + slot * size;
}
}
