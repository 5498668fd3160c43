namespace vec {
// The least or the greatest of many vectors. A processor's own minimum and maximum lose NaN, so it is looked for apart,
// unless the values are magnitudes: those are in the order of their bits as a `Key`, with NaN last.
template <class T, int N, bool GREATEST, class Key> struct Extreme {
  Of<Key, N> best;
  decltype(best < best) is_nan = 0;

  INLINE Extreme(T start) : best(__builtin_bit_cast(Key, start)) {}

  INLINE void take(Of<T, N> values) {
    const auto keys = __builtin_bit_cast(Of<Key, N>, values);
    best = (GREATEST ? best > keys : best < keys) ? best : keys;
    is_nan |= keys != keys;
  }

  // Takes lanes `from` up to `to`.
  INLINE void take(Of<T, N> values, int64_t from, int64_t to) {
    take(select(~first<signed char, N>(from) & first<signed char, N>(to), values, __builtin_bit_cast(Of<T, N>, best)));
  }

  INLINE T total() const {
    if constexpr (N == 2) {
      const T a = __builtin_bit_cast(T, Key(best[0])), b = __builtin_bit_cast(T, Key(best[1]));
      if constexpr (np::is_float<Key>)
        if (is_nan[0] | is_nan[1]) return __builtin_nanf("");
      return GREATEST ? np::maximum(a, b) : np::minimum(a, b);
    } else {
      Extreme<T, N / 2, GREATEST, Key> half(0);
      half.best = best.lo, half.is_nan = is_nan.lo | is_nan.hi;
      half.take(__builtin_bit_cast(Of<T, N / 2>, Of<Key, N / 2>(best.hi)));
      return half.total();
    }
  }
};

// The sum of the integers in many vectors. `Wide` wraps around as the result does, or has room for all of them.
template <class T, int N, class Wide> struct Sum {
  Of<Wide, N> sums = 0;

  INLINE void take(Of<T, N> values) { sums += to<Wide>(values); }

  INLINE void take(Of<T, N> values, int64_t from, int64_t to) {
    take(select(~first<signed char, N>(from) & first<signed char, N>(to), values, Of<T, N>(0)));
  }

  INLINE Wide total() const {
    if constexpr (N == 2) return sums[0] + sums[1];
    else return Sum<T, N / 2, Wide>{sums.lo + sums.hi}.total();
  }
};
}
