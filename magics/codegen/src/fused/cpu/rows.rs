//! One group's work in one step, as a pair of C++ functions. The groups of different turns mostly give the same text,
//! which is then compiled once.
//!
//! `y`, `m` and `l` count slices, rows and points as the tile does, running past the ends of a periodic axis.
//! `i`, `j` and `k` are the same point on the grid. The part of a row that lies in the core takes the fast loop,
//! several slices at a time. The rest goes to the second function, which is right everywhere.

use itertools::Itertools;
use syclab_lang::ir::{Access, Expr, Node};

use super::groups::Group;
use super::patches::patches;
use super::row_loop::RowLoop;
use super::streaming::streamed_copy;
use super::tiling::{Jam, Tiling, round_up};
use crate::cpp::{Writer, type_name};
use crate::fused::{Fusion, LAST, MIDDLE, SWEEP, StageId, Tap};
use crate::routine::Argument;

/// Stands for the function's name in its text.
pub const FUNCTION: &str = "$FUNCTION";

pub struct Function {
    /// Its parameters are the box to cover, the step's first slice, the streams to fetch, `stages`, a pointer to each
    /// of the group's totals, the tile if it needs that, and `arguments`.
    pub text: String,
    /// Each is passed as its ring's list of slots, at the step's first slice.
    pub stages: Vec<StageId>,
    pub arguments: Vec<Argument>,
    pub preludes: Vec<&'static str>,
}

pub fn function(fusion: &Fusion, group: &Group, tiling: &Tiling, jam: Jam, streams: usize) -> Function {
    let stages = group.taps.iter().map(|tap| tap.stage).chain(group.rings()).unique().collect_vec();
    let rows =
        Rows { fusion, group, tiling, jam, patches: patches(fusion, group).unwrap_or_default(), streams, stages };
    let mut w = Writer::new();
    w.share_floats = true;
    rows.write_edge(&mut w);
    let edge = w.take_lines();
    w.spares_divider = true;
    match streamed_copy(group, tiling) {
        Some((tap, target)) => rows.write_copy(&mut w, tap, target),
        None => rows.write_block(&mut w),
    }

    let element = |stage: StageId| type_name(fusion.stages[stage].dtype);
    let rings = rows
        .stages
        .iter()
        .enumerate()
        .map(|(number, &stage)| (format!("{}* const*", element(stage)), format!("ring{number}")));
    let totals = group
        .totals()
        .enumerate()
        .map(|(number, fold)| (format!("{}*", type_name(fold.dtype)), format!("total{number}")));
    let tile = group.needs_tile().then(|| ("const tile::Box&".into(), "own".into()));
    let own = rings.chain(totals).chain(tile).collect_vec();
    let declared = own.iter().map(|(declared, name)| format!("{declared} {name}")).chain(w.declarations());
    let shared: String = declared.map(|parameter| format!(", {parameter}")).collect();
    let names = own.iter().map(|(_, name)| name.as_str()).chain(w.arguments().map(|(_, name)| name));
    let passed: String = names.map(|name| format!(", {name}")).collect();
    let streams: String = (0..streams).map(|number| format!(", const tile::Stream& stream{number}")).collect();
    let text = format!(
        "APART void {FUNCTION}_edge(int64_t first, int64_t y_start, int64_t y_end, int64_t m, int64_t m_end, int64_t from, int64_t to{shared}) {{
{edge}}}

APART void {FUNCTION}(const tile::Box& box, int64_t first{streams}{shared}) {{
  const auto edge = [&](auto... part) {{ {FUNCTION}_edge(first, part...{passed}); }};
{}}}
",
        w.take_lines()
    );
    let arguments = w.arguments().map(|(argument, _)| argument.clone()).collect();
    Function { text, stages: rows.stages, arguments, preludes: w.preludes }
}

pub(super) struct Rows<'a> {
    pub fusion: &'a Fusion,
    pub group: &'a Group,
    pub tiling: &'a Tiling,
    pub jam: Jam,
    /// For each output, if the fast loop runs to the ends of its rows.
    pub patches: Vec<Expr>,
    pub streams: usize,
    pub stages: Vec<StageId>,
}

impl Rows<'_> {
    fn write_block(&self, w: &mut Writer) {
        let (lanes, Jam { slices, rows }, core) = (self.group.lanes.count as i64, self.jam, self.group.core);
        // A ring takes whole vectors, even those that stick out of the box.
        let (up, down) = (format!(" + {}", lanes - 1), String::new());
        let (after_start, after_end) = if self.group.is_store() { (up, down) } else { (down, up) };
        let (mut from, mut to) = (format!("(start{after_start}) & -{lanes}"), format!("(end{after_end}) & -{lanes}"));
        if !self.is_free(LAST) && self.patches.is_empty() {
            from = format!("np::maximum({from}, {}L)", round_up(core.lo[LAST], lanes));
            to = format!("np::minimum({to}, {}L)", core.hi[LAST] / lanes * lanes);
        }
        let block = self.tiling.block;
        w.line(format!(
            "const int64_t y_start = np::maximum(first, box.lo[0]), y_end = np::minimum(first + {block}, box.hi[0]);
const int64_t top = box.lo[1], bottom = box.hi[1], start = box.lo[2], end = box.hi[2];
const int64_t from = {from}, to = {to};
if (start >= end || y_start >= y_end) return;
if (from >= to) return edge(y_start, y_end, top, bottom, start, end);"
        ));
        // The ends of a slice's rows are done in one go. A single row's cannot wait, as the next turn overwrites their inputs.
        let has_rows = self.fusion.extents[MIDDLE] > 1;
        let ends = |w: &mut Writer, part: &str| {
            w.line(format!("if (start < from) edge({part}, start, from);\nif (to < end) edge({part}, to, end);"));
        };
        w.open(format!("for (int64_t m = top; m < bottom; m += {rows})"));
        w.open("for (int64_t y = y_start; y < y_end; ++y)");
        self.write_indices(w);
        w.open(format!("if (!({}))", self.is_regular()));
        let columns = if has_rows { "from, to" } else { "start, end" };
        w.line(format!("edge(y, y + 1, m, np::minimum(m + {rows}, bottom), {columns});\ncontinue;"));
        w.close();
        RowLoop::new(self, true).write(w);
        if !has_rows {
            ends(w, &format!("y, y + {slices}, m, m + 1"));
        }
        if slices > 1 {
            w.line(format!("y += {};", slices - 1));
        }
        w.close();
        w.close();
        if has_rows {
            ends(w, "y_start, y_end, top, bottom");
        }
    }

    fn write_copy(&self, w: &mut Writer, tap: Tap, target: &Access) {
        let block = self.tiling.block;
        w.open(format!(
            "for (int64_t y = np::maximum(first, box.lo[0]); y < np::minimum(first + {block}, box.hi[0]); ++y)"
        ));
        w.open("for (int64_t m = box.lo[1]; m < box.hi[1]; ++m)");
        self.write_indices(w);
        w.line("const int64_t from = box.lo[2], to = box.hi[2];");
        RowLoop::new(self, true).stream_row(w, tap, target);
        w.close();
        w.close();
    }

    fn write_edge(&self, w: &mut Writer) {
        let has_rows = self.fusion.extents[MIDDLE] > 1;
        w.open(if has_rows { "#pragma nounroll\nfor (; m < m_end; ++m)" } else { "" });
        w.open("#pragma nounroll\nfor (int64_t y = y_start; y < y_end; ++y)");
        self.write_indices(w);
        RowLoop::new(self, false).write(w);
        w.close();
        w.close();
    }

    fn write_indices(&self, w: &mut Writer) {
        w.line(format!("const int64_t i = {}, j = {};", self.on_grid(SWEEP, "y"), self.on_grid(MIDDLE, "m")));
    }

    pub fn on_grid(&self, axis: usize, place: &str) -> String {
        let beyond = self.group.before[axis].max(self.group.after[axis]) + self.group.lanes.count as i64;
        match self.fusion.extents[axis] {
            _ if !self.fusion.periodic[axis] || self.group.is_store() => place.into(),
            extent if beyond < extent => format!("np::wrap({place}, {extent}L)"),
            extent => format!("np::mod({place}, {extent}L)"),
        }
    }

    /// Whether the fast loop is right all along an axis, and past its ends.
    fn is_free(&self, axis: usize) -> bool {
        let is_index = |node: &Expr| matches!(**node, Node::Index(at) if at.scales[axis] != 0);
        let indexed = self.group.outputs.iter().any(|output| output.inner.any(is_index));
        !indexed && self.group.holes.is_empty() && self.group.core.extent(axis) == self.fusion.extents[axis]
    }

    /// The test for rows that are all wanted, lie in the core, and meet no hole.
    fn is_regular(&self) -> String {
        let group = self.group;
        let further = |axis: usize| if axis == SWEEP { self.jam.slices - 1 } else { self.jam.rows - 1 };
        let mut tests = vec![format!("y + {} < y_end && m + {} < bottom", further(SWEEP), further(MIDDLE))];
        for axis in [SWEEP, MIDDLE].into_iter().filter(|&axis| !self.is_free(axis)) {
            let (index, lo, hi) = (Writer::INDICES[axis], group.core.lo[axis], group.core.hi[axis] - further(axis));
            tests.push(format!("{index} >= {lo} && {index} < {hi}"));
        }
        for hole in &group.holes {
            let past = |axis: usize| {
                let index = Writer::INDICES[axis];
                format!("{index} < {} || {index} >= {}", hole.lo[axis] - further(axis), hole.hi[axis])
            };
            let beside = format!("to <= {} || from >= {}", hole.lo[LAST], hole.hi[LAST]);
            tests.push(format!("({} || {} || {beside})", past(SWEEP), past(MIDDLE)));
        }
        tests.join(" && ")
    }
}
