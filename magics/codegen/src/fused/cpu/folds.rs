//! Takes the vectors of a row's loop into its folds.
//!
//! A group that fills rings also covers the tile's halo, where nothing counts. It tests each vector for that.

use itertools::Itertools;
use syclab_lang::ir::{Access, Expr, ReduceOp};

use super::groups::{Group, Sink};
use crate::cpp::{Stored, Vectors, Writer, binary, extreme, literal, type_name};
use crate::fused::{LAST, MIDDLE, Point, Region, SWEEP};

/// One output's vector in one of the rows that a turn works out.
pub struct Taken<'a> {
    pub output: usize,
    /// From the loop's own row.
    pub further: Point,
    pub sink: &'a Sink,
    pub name: &'a str,
}

pub struct Folds<'a> {
    group: &'a Group,
    /// For each output that has a total, the name of what the loop has so far.
    held: Vec<(usize, String)>,
}

type Bounds<'a> = Option<(&'a str, &'a str)>;

/// The test for a row to be the tile's own, and in the region.
fn counts(region: &Region, further: Point) -> String {
    let along = |(axis, index): (usize, &str)| {
        let (at, lo, hi) = (format!("{index} + {}", further[axis]), region.lo[axis], region.hi[axis]);
        format!("{at} >= np::maximum(own.lo[{axis}], {lo}L) && {at} < np::minimum(own.hi[{axis}], {hi}L)")
    };
    [(SWEEP, "y"), (MIDDLE, "m")].map(along).join(" && ")
}

impl<'a> Folds<'a> {
    /// Comes before the loop. `farthest` is the last row of a turn.
    pub fn begin(w: &mut Writer, group: &'a Group, farthest: Point) -> Self {
        let mut held = Vec::new();
        for (number, output) in group.outputs.iter().enumerate() {
            if let Sink::Total(fold) = output.sink {
                held.push((number, extreme::declare(w, fold.op, &output.value, group.lanes.count)));
            }
            let Some(region) = &output.counted else { continue };
            let (lo, hi, lanes) = (region.lo[LAST], region.hi[LAST], group.lanes.count);
            let in_one_band = match output.sink {
                Sink::Band(_, band) => format!("y % {band} + {} < {band}", farthest[SWEEP]),
                _ => "true".into(),
            };
            w.line(format!(
                "const int64_t from{number} = np::maximum(own.lo[2], {lo}L), to{number} = np::minimum(own.hi[2], {hi}L);
const uint64_t whole{number} = {} && {} && {in_one_band} ? np::maximum(to{number} - from{number} - {lanes} + 1, 0L) : 0;",
                counts(region, [0; 3]),
                counts(region, farthest)
            ));
        }
        Self { group, held }
    }

    /// `bounds` are those of the lanes that the loop itself covers.
    pub fn take(&self, w: &mut Writer, vectors: &[Taken], bounds: Bounds) {
        for (number, output) in self.group.outputs.iter().enumerate() {
            let own = vectors.iter().filter(|vector| vector.output == number).collect_vec();
            let Some(region) = &output.counted else {
                own.iter().for_each(|vector| self.take_column(w, &[vector], bounds));
                continue;
            };
            w.open(format!("if (__builtin_expect(uint64_t(l - from{number}) < whole{number}, true))"));
            for row in own.iter().map(|vector| vector.further[MIDDLE]).unique() {
                self.take_column(
                    w,
                    &own.iter().copied().filter(|vector| vector.further[MIDDLE] == row).collect_vec(),
                    None,
                );
            }
            w.otherwise();
            let (from, to, lanes) = (format!("from{number} - l"), format!("to{number} - l"), self.group.lanes.count);
            for vector in own {
                w.open(format!("if ({from} < {lanes} && {to} > 0 && {})", counts(region, vector.further)));
                self.take_column(w, &[vector], Some((&from, &to)));
                w.close();
            }
            w.close();
        }
    }

    /// Takes vectors of consecutive slices, which lie in one band.
    fn take_column(&self, w: &mut Writer, vectors: &[&Taken], bounds: Bounds) {
        let (first, names) = (vectors[0], vectors.iter().map(|vector| vector.name));
        if let Sink::Band(target, band) = first.sink {
            let place = format!("(y + {}) % {band}", first.further[SWEEP]);
            return self.add_to_band(w, target, &place, &names.map(|name| format!(" + ({name})")).join(""), bounds);
        }
        let (_, held) = self.held.iter().find(|(output, _)| *output == first.output).expect("it has a total");
        let bounds = bounds.map_or(String::new(), |(from, to)| format!(", {from}, {to}"));
        names.for_each(|name| w.line(format!("{held}.take({name}{bounds});")));
    }

    /// `place` is the text of the first slice's place in its band.
    fn add_to_band(&self, w: &mut Writer, target: &Access, place: &str, terms: &str, bounds: Bounds) {
        let (lanes, load, sum) = (self.group.lanes, Expr::load(target.clone()), w.fresh("sum"));
        // The loop's own row may lie past a periodic edge, while a later one of its turn counts.
        w.open("");
        w.line("const int64_t i = y, j = m;");
        let old = Vectors::new(w, lanes, &mut |_, _| None, &Writer::write).values(&[&load]).remove(0);
        let zero = format!("vec::all<{}>({})", lanes.count, literal(ReduceOp::Sum.identity(load.dtype())));
        w.line(format!("const auto {sum} = ({place} == 0 ? {zero} : {old}){terms};"));
        let stored = bounds.map_or(Stored::All, |(from, to)| Stored::Between(from, to));
        Vectors::new(w, lanes, &mut |_, _| None, &Writer::write).store(target, &sum, stored);
        w.close();
    }

    /// Comes after the loop.
    pub fn end(&self, w: &mut Writer) {
        for (number, (fold, (_, held))) in self.group.totals().zip(&self.held).enumerate() {
            let (total, own) = (format!("*total{number}"), format!("{}({held}.total())", type_name(fold.dtype)));
            w.line(format!("{total} = {};", binary(fold.op.combiner(), fold.dtype, &total, &own)));
        }
    }
}
