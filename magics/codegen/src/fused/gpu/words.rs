//! Rewrites a fusion of bytes so that each value is a 32-bit word: four neighbours along the last axis, the first lowest.
//!
//! A *number* is a word of `uint8`s or of `bool`s as 0 and 1. A *truth* has each answer in the top bit of its byte, and
//! anything in the other bits. Each number has a bound on its bytes, which often shows that none can carry into the next.
//! Bounds hold for values that are not needed too, since a carry out of one of those would spoil its neighbour.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use syclab_lang::ir::BinaryOp::{self, Add, And, Mul, Or, Shl, Shr, Sub, Xor};
use syclab_lang::ir::{DType, Expr, Node, Scalar, UnaryOp};

use crate::fused::{Formula, Fusion, LAST, MIDDLE, SWEEP, Source, Tap, coordinate};
use crate::passes::loads;

/// The points in a word.
pub const PER_WORD: i64 = 4;
pub const WORD: DType = DType::I32;

const ONES: i64 = 0x0101_0101;
const TOPS: i64 = 0x80 * ONES;
const EVEN: i64 = 0x00ff_00ff;

/// A sum of this many bytes fits in two.
const MOST_TERMS: usize = 256;

/// The same fusion with stages of words, if all are of bytes. Taps count words along the last axis, and an index is that
/// of a word's first point. Fields, stores, regions and halos still count points.
///
/// An `inner` expression is right only where all that it depends on is in the core.
pub fn in_words(fusion: &Fusion) -> Option<Fusion> {
    let reads_memory = |formula: &Formula| loads(&formula.value).iter().any(|access| Tap::of(access).is_none());
    let suits =
        fusion.stages.iter().all(|stage| stage.dtype.bytes() == 1 && !stage.formula().is_some_and(reads_memory));
    if !suits || fusion.extents[LAST] < PER_WORD {
        return None;
    }
    let period = fusion.periodic[LAST].then_some(fusion.extents[LAST]);
    let (mut edge, mut inner) = (Words { period, ..Words::default() }, Words::default());
    let mut packed = fusion.clone();
    for stage in &mut packed.stages {
        stage.dtype = WORD;
        let (mut anywhere, mut in_core) = (255, 255);
        if let Source::Formula(formula) = &mut stage.source {
            Number { word: formula.value, most: anywhere } = edge.number(&formula.value);
            Number { word: formula.inner, most: in_core } = inner.number(&formula.inner);
        }
        edge.bounds.push(anywhere.max(in_core));
        inner.bounds.push(in_core);
    }
    Some(packed)
}

#[derive(Clone)]
struct Number {
    word: Expr,
    most: i64,
}

#[derive(Default)]
struct Words {
    /// Where the points of one word may lie on both sides of a periodic edge.
    period: Option<i64>,
    /// For each stage so far.
    bounds: Vec<i64>,
    numbers: FxHashMap<Expr, Number>,
    truths: FxHashMap<Expr, Expr>,
}

fn not(word: &Expr) -> Expr {
    word.unary(UnaryOp::Not)
}

fn joined(op: BinaryOp, words: impl IntoIterator<Item = Expr>) -> Expr {
    words.into_iter().reduce(|a, b| a.binary(op, &b)).expect("there is a word")
}

/// The bits of `then` where `mask` has ones, and elsewhere those of `otherwise`.
fn blend(mask: &Expr, then: &Expr, otherwise: &Expr) -> Expr {
    then.binary(And, mask).binary(Or, &otherwise.binary(And, &not(mask)))
}

/// The even bytes of one word and the odd bytes of another.
fn interleave(even: &Expr, odd: &Expr) -> Expr {
    blend(&Expr::int(EVEN).cast(WORD), even, odd)
}

fn as_ones(truth: &Expr) -> Expr {
    truth.with(Shr, 7).with(And, ONES)
}

/// The word that starts `across` points further on, given the word at each count of words.
fn straddling(across: i64, word: impl Fn(i64) -> Expr) -> Expr {
    let (first, bits) = (across.div_euclid(PER_WORD), 8 * across.rem_euclid(PER_WORD));
    if bits == 0 {
        return word(first);
    }
    word(first).with(Shr, bits).with(And, (1 << (32 - bits)) - 1).binary(Or, &word(first + 1).with(Shl, 32 - bits))
}

fn word_of(tap: Tap, words: i64) -> Expr {
    Tap { offset: [tap.offset[SWEEP], tap.offset[MIDDLE], words], ..tap }.expr(WORD)
}

/// Whether the points of a word all have the same value.
fn is_level(expr: &Expr) -> bool {
    let mut is_level = true;
    expr.visit(&mut |node| {
        is_level &= Tap::only(node).is_none() && node.affine().is_none_or(|index| index.scales[LAST] == 0);
    });
    is_level
}

/// The same value as a byte, if it is one or was widened from one.
fn as_byte(expr: &Expr) -> Option<Expr> {
    match &**expr {
        _ if expr.dtype().bytes() == 1 => Some(expr.clone()),
        Node::Cast(narrow) if narrow.dtype().bytes() == 1 => Some(narrow.clone()),
        Node::Const(value) if value.cast(DType::U8).cast(expr.dtype()) == *value => Some(expr.cast(DType::U8)),
        _ => None,
    }
}

/// The operands of a tree of additions.
fn terms(sum: &Expr) -> Vec<&Expr> {
    let (mut terms, mut pending) = (Vec::new(), vec![sum]);
    while let Some(term) = pending.pop() {
        match &**term {
            Node::Binary(Add, a, b) if terms.len() + pending.len() + 2 <= MOST_TERMS => pending.extend([b, a]),
            _ => terms.push(term),
        }
    }
    terms
}

impl Number {
    fn any(word: Expr) -> Self {
        Self { word, most: 255 }
    }

    fn bitwise(&self, op: BinaryOp, other: &Self) -> Self {
        let filled = ((self.most | other.most) as u64 + 1).next_power_of_two() as i64 - 1;
        Self {
            word: self.word.binary(op, &other.word),
            most: if op == And { self.most.min(other.most) } else { filled },
        }
    }

    fn is_not_zero(&self) -> Expr {
        let carried = |low: &Expr| low.with(Add, !TOPS);
        if self.most < 128 { carried(&self.word) } else { carried(&self.word.with(And, !TOPS)).binary(Or, &self.word) }
    }

    /// The difference of the low seven bits, each of which borrows from a top bit of its own.
    fn low_difference(&self, other: &Self) -> Expr {
        let low = if other.most < 128 { other.word.clone() } else { other.word.with(And, !TOPS) };
        self.word.with(Or, TOPS).binary(Sub, &low)
    }

    fn is_at_least(&self, other: &Self) -> Expr {
        let low = self.low_difference(other);
        if self.most.max(other.most) < 128 { low } else { blend(&self.word.binary(Xor, &other.word), &self.word, &low) }
    }

    fn minus(&self, other: &Self) -> Self {
        let tops = self.word.binary(Xor, &not(&other.word)).with(And, TOPS);
        Self::any(self.low_difference(other).binary(Xor, &tops))
    }

    /// The product with a factor that is the same for all four.
    fn times(&self, factor: &Expr, most: i64) -> Self {
        let by = |word: &Expr| word.binary(Mul, &factor.cast(WORD));
        match self.most * most {
            most @ ..=255 => Self { word: by(&self.word), most },
            _ => Self::any(interleave(&by(&self.word.with(And, EVEN)), &by(&self.word.with(And, !EVEN)))),
        }
    }

    fn choose(truth: &Expr, then: &Self, otherwise: &Self) -> Self {
        let mask = as_ones(truth).with(Mul, 255);
        Self { word: blend(&mask, &then.word, &otherwise.word), most: then.most.max(otherwise.most) }
    }
}

impl Words {
    fn number(&mut self, expr: &Expr) -> Number {
        if let Some(known) = self.numbers.get(expr) {
            return known.clone();
        }
        let widest = if expr.dtype() == DType::Bool { 1 } else { 255 };
        let number = if let Some(tap) = Tap::only(expr) {
            Number { word: straddling(tap.offset[LAST], |words| word_of(tap, words)), most: self.bounds[tap.stage] }
        } else if is_level(expr) {
            let most = if let Node::Const(value) = **expr { value.integer() as i64 } else { widest };
            Number { word: expr.cast(WORD).with(Mul, ONES), most }
        } else if expr.dtype() == DType::Bool {
            Number { word: self.logic(expr).map_or_else(|| self.one_by_one(expr), |truth| as_ones(&truth)), most: 1 }
        } else {
            self.arithmetic(expr).unwrap_or_else(|| Number::any(self.one_by_one(expr)))
        };
        self.numbers.insert(expr.clone(), number.clone());
        number
    }

    fn truth(&mut self, expr: &Expr) -> Expr {
        if let Some(known) = self.truths.get(expr) {
            return known.clone();
        }
        let truth = if is_level(expr) { None } else { self.logic(expr) };
        let truth = truth.unwrap_or_else(|| self.number(expr).word.with(Shl, 7));
        self.truths.insert(expr.clone(), truth.clone());
        truth
    }

    /// An operation that gives `uint8`, if it has a form for whole words.
    fn arithmetic(&mut self, expr: &Expr) -> Option<Number> {
        Some(match &**expr {
            Node::Cast(a) if a.dtype() == DType::Bool => self.number(a),
            Node::Unary(UnaryOp::Not, a) => Number::any(not(&self.number(a).word)),
            Node::Select([test, a, b]) => Number::choose(&self.truth(test), &self.number(a), &self.number(b)),
            Node::Binary(Add, ..) => self.sum(&terms(expr)),
            Node::Binary(op, left, right) => {
                let (a, b) = (self.number(left), self.number(right));
                match op {
                    And | Or | Xor => a.bitwise(*op, &b),
                    Sub => a.minus(&b),
                    Mul if is_level(right) => a.times(right, b.most),
                    Mul if is_level(left) => b.times(left, a.most),
                    Mul if b.most <= 1 => Number { word: a.word.binary(And, &b.word.with(Mul, 255)), ..a },
                    Mul if a.most <= 1 => Number { word: b.word.binary(And, &a.word.with(Mul, 255)), ..b },
                    BinaryOp::Min => Number { most: a.most.min(b.most), ..Number::choose(&a.is_at_least(&b), &b, &a) },
                    BinaryOp::Max => Number::choose(&a.is_at_least(&b), &a, &b),
                    Shr | BinaryOp::FloorDiv => {
                        let Node::Const(Scalar::U8(by)) = **right else { return None };
                        let bits =
                            if *op == Shr { by.min(8).into() } else { by.is_power_of_two().then(|| by.ilog2())? };
                        let word = a.word.with(Shr, bits.into()).with(And, (255 >> bits) * ONES);
                        Number { word, most: a.most >> bits }
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn sum(&mut self, terms: &[&Expr]) -> Number {
        let numbers = terms.iter().map(|term| self.number(term)).collect_vec();
        let most = numbers.iter().map(|number| number.most).sum();
        if most > 255 {
            // The even bytes have room to carry when they are alone, and the odd bytes are the rest of the total.
            let even = joined(Add, numbers.iter().map(|number| number.word.with(And, EVEN)));
            let total = joined(Add, numbers.into_iter().map(|number| number.word));
            return Number::any(interleave(&even, &total.binary(Sub, &even)));
        }
        // Taps that are equally far across are added first, and shifted once.
        let taps = terms.iter().filter_map(|term| Tap::only(term)).sorted_by_key(|tap| tap.offset[LAST]).collect_vec();
        let columns = taps.chunk_by(|a, b| a.offset[LAST] == b.offset[LAST]).map(|taps| {
            straddling(taps[0].offset[LAST], |words| joined(Add, taps.iter().map(|&tap| word_of(tap, words))))
        });
        let others = terms.iter().zip(numbers).filter(|(term, _)| Tap::only(term).is_none());
        Number { word: joined(Add, columns.chain(others.map(|(_, number)| number.word))), most }
    }

    /// An operation that gives `bool`, as a truth, if it has a form for whole words.
    fn logic(&mut self, expr: &Expr) -> Option<Expr> {
        Some(match &**expr {
            Node::Cast(a) => self.number(&as_byte(a)?).is_not_zero(),
            Node::Unary(UnaryOp::Not, a) => not(&self.truth(a)),
            Node::Select([test, a, b]) => blend(&self.truth(test), &self.truth(a), &self.truth(b)),
            Node::Binary(op @ (And | Or | Xor), a, b) => self.truth(a).binary(*op, &self.truth(b)),
            Node::Binary(op, a, b) if op.is_comparison() => {
                let (a, b) = (self.number(&as_byte(a)?), self.number(&as_byte(b)?));
                match op {
                    BinaryOp::Eq => not(&a.bitwise(Xor, &b).is_not_zero()),
                    BinaryOp::Ne => a.bitwise(Xor, &b).is_not_zero(),
                    BinaryOp::Lt => not(&a.is_at_least(&b)),
                    _ => b.is_at_least(&a),
                }
            }
            _ => return None,
        })
    }

    /// Any expression, worked out for each of the four points.
    fn one_by_one(&self, expr: &Expr) -> Expr {
        let byte = |place: i64| {
            let x = self.period.iter().fold(coordinate(LAST, place), |x, &period| x.with(BinaryOp::Wrap, period));
            let value = expr.at(&[coordinate(SWEEP, 0), coordinate(MIDDLE, 0), x]).rewrite(&mut |node| {
                let tap = Tap::only(node)?;
                let across = tap.offset[LAST] + place;
                let word = word_of(tap, across.div_euclid(PER_WORD)).with(Shr, 8 * across.rem_euclid(PER_WORD));
                Some(word.cast(DType::U8).cast(node.dtype()))
            });
            value.cast(WORD).with(Shl, 8 * place)
        };
        joined(Or, (0..PER_WORD).map(byte))
    }
}
