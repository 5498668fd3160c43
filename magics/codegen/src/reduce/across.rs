//! A narrow stage across rows, on a CPU: row after row is added to the block's results, in vectors.

use syclab_lang::ir::DType;

use super::{Emitter, RUN, Stage};
use crate::Range;
use crate::cpp::{Lanes, bare, binary};

/// The outputs of one work-item, which stay in the first cache from row to row.
const CHUNK: usize = 2048;

/// Fewer outputs side by side would hardly fill a vector.
const SHORTEST_ROW: usize = 16;

impl Stage {
    /// The length of its rows, if it folds one run of them for each block.
    pub(super) fn row_across(&self) -> Option<usize> {
        let last = *self.kept.last()?;
        let is_across = self.columns.iter().all(|&axis| axis < last) && self.narrow_block <= RUN;
        let suits = is_across && !self.is_wide && self.value.dtype() != DType::Bool;
        Some(self.extents[last]).filter(|&row| suits && row >= SHORTEST_ROW)
    }
}

impl Emitter<'_> {
    /// A work-item for each chunk of each row of outputs, in each block.
    pub(super) fn across_launch(&mut self, row: usize) -> Range {
        let (chunks, lines) = (row.div_ceil(CHUNK), self.stage.outputs() / row);
        let groups = (self.stage.blocks() * lines * chunks) as u64;
        let [chunks, lines, row] = [("chunks", chunks), ("lines", lines), ("row", row)].map(|(s, n)| self.size(s, n));
        self.writer.lone_work_items();
        self.writer.line(format!(
            "const int64_t part = get_nd_item<1>().get_group(0);
const int64_t block = part / {chunks} / {lines}, line = part / {chunks} % {lines};
const int64_t from = part % {chunks} * {CHUNK}, to = np::minimum(from + {CHUNK}, {row});"
        ));
        self.across(&row);
        Range { groups: vec![groups], local: vec![1] }
    }

    pub(super) fn across_in_order(&mut self, row: usize) {
        self.writer.open(format!("for (int64_t block = 0; block < {}; ++block)", self.stage.blocks()));
        self.writer.open(format!("for (int64_t line = 0; line < {}; ++line)", self.stage.outputs() / row));
        self.writer.line(format!("const int64_t from = 0, to = {row};"));
        self.across(&row.to_string());
        self.writer.close();
        self.writer.close();
    }

    /// The outputs `from` up to `to` of one `line`, for one `block`.
    fn across(&mut self, row: &str) {
        let (stage, element, identity) = (self.stage, self.element, self.identity.clone());
        let (lines, last) = stage.kept.split_at(stage.kept.len() - 1);
        let lanes = Lanes::filling(self.register_bytes.expect("it is a CPU"), last, &[&stage.value]);
        let (rows, each) = (self.size("count", stage.size(&stage.columns)), self.size("each", stage.narrow_block));
        let (into, outputs, count) =
            (self.writer.write(&stage.into), self.size("outputs", stage.outputs()), lanes.count);
        self.writer.line(format!(
            "const auto sums = {into} + block * {outputs} + line * {row};
const int64_t start = block * {each}, end = np::minimum(start + {each}, {rows});"
        ));
        self.define("line", lines);
        self.writer.open("#pragma nounroll\nfor (int64_t column = start; column < end; ++column)");
        self.define("column", &stage.columns);
        self.writer.line("int64_t next = from;\n#pragma nounroll");
        self.writer.open(format!("for (; next + {count} <= to; next += {count})"));
        self.define("next", last);
        let name = self.print_vector(lanes, &stage.value);
        self.writer.line(format!(
            "const auto sum = column == start ? vec::all<{count}>({element}({identity})) : vec::load<{count}>(sums + next);
vec::store(sums + next, {});",
            bare(&binary(stage.op.combiner(), DType::F64, "sum", &name))
        ));
        self.writer.close();
        self.writer.open("#pragma nounroll\nfor (; next < to; ++next)");
        self.define("next", last);
        self.writer.line(format!("{element} sum = column == start ? {element}({identity}) : sums[next];"));
        let value = self.print(&stage.value);
        self.writer.line(format!("{}\nsums[next] = sum;", self.join("sum", &value)));
        self.writer.close();
        self.writer.close();
    }
}
