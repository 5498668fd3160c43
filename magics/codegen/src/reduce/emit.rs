//! C++ for one stage of a reduction: as loops in one work-item, or as a launch.

use syclab_lang::ir::{DType, Expr};

use super::{LANES, LEAF, RUN, Stage, WAYS};
use crate::cpp::{Lanes, Vectors, Writer, bare, binary, extreme, literal, type_name};
use crate::plain::address::Addresses;
use crate::{Argument, Limits, Range, Routine};

/// Writes the parts of a stage. Each part assumes that `output` and `block` are defined, as `int64_t`.
pub struct Emitter<'a> {
    pub writer: &'a mut Writer,
    pub(super) stage: &'a Stage,
    /// With it, sizes are parameters. Without, they are compiled in.
    addresses: Option<Addresses>,
    /// The width of the vectors that a work-item may use.
    pub register_bytes: Option<usize>,
    pub(super) element: &'static str,
    pub(super) identity: String,
}

pub fn launch(stage: &Stage, limits: &Limits) -> Routine {
    let mut writer = Writer::new();
    let mut emitter = Emitter { addresses: Some(Addresses::default()), ..Emitter::new(&mut writer, stage) };
    emitter.register_bytes = (!limits.is_gpu).then_some(limits.vector_bytes);
    let range = match stage.row_across() {
        Some(row) if !limits.is_gpu => emitter.across_launch(row),
        _ if stage.is_wide => emitter.wide_launch(limits),
        _ => emitter.narrow_launch(limits),
    };
    let summary = format!("{:?} of {} elements", stage.op, stage.size(&stage.rows) * stage.size(&stage.columns));
    let summary = format!("{} to {}", summary.to_lowercase(), stage.blocks());
    writer.finish("reduce", range, summary, vec![stage.line])
}

impl<'a> Emitter<'a> {
    pub fn new(writer: &'a mut Writer, stage: &'a Stage) -> Self {
        let (element, identity) = (type_name(stage.value.dtype()), literal(stage.identity()));
        Self { writer, stage, addresses: None, register_bytes: None, element, identity }
    }

    /// The whole stage, in one work-item.
    pub fn in_order(&mut self) {
        if let Some(row) = self.stage.row_across().filter(|_| self.register_bytes.is_some()) {
            return self.across_in_order(row);
        }
        self.writer.open(format!("for (int64_t output = 0; output < {}; ++output)", self.stage.outputs()));
        self.writer.open(format!("for (int64_t block = 0; block < {}; ++block)", self.stage.blocks()));
        self.block();
        self.writer.close();
        self.writer.close();
    }

    /// One block, in one work-item, and the store of its value.
    pub fn block(&mut self) {
        self.define("output", &self.stage.kept);
        if self.stage.is_wide {
            self.wide_block()
        } else {
            self.narrow_block()
        }
        self.store("total");
    }

    fn wide_block(&mut self) {
        let value = extreme::in_lanes(&self.stage.value);
        let (element, identity, ways) = (type_name(value.dtype()), self.identity.clone(), self.ways());
        let lanes = self.register_bytes.zip(self.stage.columns.last()).map(|(bytes, &axis)| {
            let mut lanes = Lanes::filling(bytes, &[axis], &[&value]);
            lanes.count = lanes.count.min(LANES);
            lanes
        });
        self.writer.line(format!("alignas(64) {element} parts[{}];", WAYS * LANES));
        self.writer.open(format!("for (int way = 0; way < {ways}; ++way)"));
        self.find_leaf();
        self.writer.line(format!("{element}* const sums = parts + way * {LANES};\nint64_t next = start;"));
        match lanes.filter(|_| self.stage.columns.len() == 1) {
            Some(lanes) => self.whole_vectors(lanes, &value),
            None => self.writer.line(format!("for (int lane = 0; lane < {LANES}; ++lane) sums[lane] = {identity};")),
        }
        self.writer.line("#pragma nounroll");
        self.writer.open("for (int64_t column = next; column < end; ++column)");
        self.writer.line(format!("{} sum = sums[column & {}];", self.element, LANES - 1));
        self.take_in("sum");
        self.writer.line(format!("sums[column & {}] = sum;", LANES - 1));
        self.writer.close();
        self.writer.close();
        // Halving over the whole array folds first the ways, then the lanes.
        let mut half = format!("{ways} * {}", LANES / 2);
        let join = |dtype, a: &str, b: &str| bare(&binary(self.stage.op.combiner(), dtype, a, b)).to_string();
        if let Some(Lanes { count, .. }) = lanes {
            let [a, b] = ["c", "c + half"].map(|at| format!("vec::load<{count}>(parts + {at})"));
            self.writer.require(crate::cpp::VECTORS);
            self.writer.line(format!(
                "#pragma nounroll
for (int half = {half}; half >= {count}; half /= 2)
#pragma nounroll
  for (int c = 0; c < half; c += {count}) vec::store(parts + c, {});",
                join(DType::F64, &a, &b)
            ));
            half = (count / 2).to_string();
        }
        self.writer.line(format!(
            "for (int half = {half}; half > 0; half /= 2)
  for (int c = 0; c < half; ++c) parts[c] = {};
const {} total = parts[0];",
            join(value.dtype(), "parts[c]", "parts[c + half]"),
            self.element
        ));
    }

    /// Sums the leaf from `next` for as long as it fills whole vectors, into `sums`.
    fn whole_vectors(&mut self, lanes: Lanes, value: &Expr) {
        let (element, count, vectors) = (type_name(value.dtype()), lanes.count, LANES / lanes.count);
        let each = format!("#pragma unroll\nfor (int c = 0; c < {vectors}; ++c)");
        self.writer.line(format!("vec::Of<{element}, {count}> held[{vectors}];"));
        self.writer.line(format!("{each} held[c] = {element}({});", self.identity));
        self.writer.line("#pragma nounroll");
        self.writer.open(format!("for (; next + {count} <= end;)"));
        self.writer.open(&each);
        self.writer.line(format!("if (next + {count} > end) break;"));
        self.define("next", &self.stage.columns);
        let name = self.print_vector(lanes, value);
        // Vectors neither widen nor overflow, so those of every type are joined as floats are.
        let joined = binary(self.stage.op.combiner(), DType::F64, "held[c]", &name);
        self.writer.line(format!("held[c] = {};\nnext += {count};", bare(&joined)));
        self.writer.close();
        self.writer.close();
        self.writer.line(format!("{each} vec::store(sums + c * {count}, held[c]);"));
    }

    fn narrow_block(&mut self) {
        let (element, identity) = (self.element, self.identity.clone());
        let (count, each) = (self.size("count", self.stage.size(&self.stage.columns)), self.stage.narrow_block);
        let each = self.size("each", each);
        self.writer.line(format!("const int64_t end = np::minimum(block * {each} + {each}, {count});"));
        self.writer.line(format!("{element} total = {identity};"));
        self.writer.open(format!("for (int64_t start = block * {each}; start < end; start += {RUN})"));
        self.writer.line(format!("{element} sum = {identity};"));
        self.unroll_if_cheap();
        self.writer.open(format!("for (int64_t column = start; column < np::minimum(start + {RUN}, end); ++column)"));
        self.take_in("sum");
        self.writer.close();
        self.writer.line(self.join("total", "sum"));
        self.writer.close();
    }

    /// One lane of one leaf of a wide stage, as `sum`. It assumes that `way` and `lane` are defined too.
    pub fn lane_of_leaf(&mut self) {
        self.define("output", &self.stage.kept);
        self.find_leaf();
        self.writer.line(format!("{} sum = {};", self.element, self.identity));
        self.unroll_if_cheap();
        self.writer.open(format!("for (int64_t column = start + lane; column < end; column += {LANES})"));
        self.take_in("sum");
        self.writer.close();
    }

    /// On a GPU, that lets several loads be on their way at once.
    fn unroll_if_cheap(&mut self) {
        let is_worth = self.register_bytes.is_none() && crate::passes::cost(&self.stage.value) <= 20;
        self.writer.line(format!("#pragma unroll {}", if is_worth { 8 } else { 1 }));
    }

    /// Folds `count` values by halving, as `name`. `value` is the text of the one at `c`.
    pub fn halve(&mut self, name: &str, count: usize, value: &str) {
        let held = self.writer.fresh("held");
        self.writer.line(format!("{} {held}[{count}];", self.element));
        self.writer.line(format!("#pragma unroll\nfor (int c = 0; c < {count}; ++c) {held}[c] = {value};"));
        for half in (0..count.ilog2()).rev().map(|power| 1 << power) {
            let join = self.join(&format!("{held}[c]"), &format!("{held}[c + {half}]"));
            self.writer.line(format!("#pragma unroll\nfor (int c = 0; c < {half}; ++c) {join}"));
        }
        self.writer.line(format!("const {} {name} = {held}[0];", self.element));
    }

    /// Stores a block's value.
    pub fn store(&mut self, total: &str) {
        let position = match self.stage.is_wide {
            true => format!("output * {} + block", self.size("blocks", self.stage.blocks())),
            false => format!("block * {} + output", self.size("outputs", self.stage.outputs())),
        };
        let into = self.writer.write(&self.stage.into);
        self.writer.line(format!("{into}[{position}] = {total};"));
    }

    /// A work-group for each block.
    fn wide_launch(&mut self, limits: &Limits) -> Range {
        let groups = (self.stage.outputs() * self.stage.blocks()) as u64;
        let blocks = self.size("blocks", self.stage.blocks());
        let dimension = usize::from(limits.is_gpu);
        self.writer.line(format!("const auto item = get_nd_item<{}>();", dimension + 1));
        let group = format!("item.get_group({dimension})");
        self.writer.line(format!("const int64_t output = {group} / {blocks}, block = {group} % {blocks};"));
        if !limits.is_gpu {
            self.writer.lone_work_items();
            self.block();
            return Range { groups: vec![groups], local: vec![1] };
        }
        let (element, identity, ways) = (self.element, self.identity.clone(), self.ways());
        let local = self.writer.argument(Argument::Local(WAYS * LANES * self.stage.value.dtype().bytes()));
        self.writer.line(format!("{element}* const parts = ({element}*)&{local};"));
        self.writer.line("const int lane = item.get_local_id(1), first_way = item.get_local_id(0);");
        self.writer.open(format!("for (int way = first_way; way < {ways}; way += item.get_local_range(0))"));
        self.lane_of_leaf();
        self.writer.line(format!("parts[way * {LANES} + lane] = sum;"));
        self.writer.close();
        self.writer.line("sycl::group_barrier(item.get_group());");
        self.writer.open("if (first_way == 0)");
        self.halve("of_lane", WAYS, &format!("c < {ways} ? parts[c * {LANES} + lane] : {identity}"));
        self.writer.line("parts[lane] = of_lane;");
        self.writer.close();
        self.writer.line("sycl::group_barrier(item.get_group());");
        self.writer.open("if (first_way == 0 && lane == 0)");
        self.halve("total", LANES, "parts[c]");
        self.store("total");
        self.writer.close();
        let rows = self.stage.leaves().next_power_of_two().min(limits.max_work_group / LANES).clamp(1, 8);
        Range { groups: vec![1, groups], local: vec![rows as u64, LANES as u64] }
    }

    /// A work-item for each block, with neighbouring outputs side by side.
    fn narrow_launch(&mut self, limits: &Limits) -> Range {
        let (outputs, blocks) = (self.stage.outputs() as u64, self.stage.blocks() as u64);
        let room = if limits.is_gpu { 256 } else { 1024 }.min(limits.max_work_group as u64);
        if !limits.is_gpu && outputs < 8 {
            self.writer.lone_work_items();
        }
        let width = outputs.next_power_of_two().min(room);
        let (height, across) = ((room / width).min(blocks), outputs.div_ceil(width));
        let names = [("across", across), ("outputs", outputs), ("blocks", blocks)];
        let [across_name, outputs_name, blocks_name] = names.map(|(stem, value)| self.size(stem, value as usize));
        // All groups lie along the last dimension, the only one that every device lets grow past 65,535.
        self.writer.line(format!(
            "const auto item = get_nd_item<2>();
const int64_t block = item.get_group(1) / {across_name} * item.get_local_range(0) + item.get_local_id(0);
const int64_t output = item.get_group(1) % {across_name} * item.get_local_range(1) + item.get_local_id(1);
if (block >= {blocks_name} || output >= {outputs_name}) return;"
        ));
        self.block();
        Range { groups: vec![1, across * blocks.div_ceil(height)], local: vec![height, width] }
    }

    /// How many leaves a block has, as a power of two: those past it would be empty, and change no bit.
    pub fn ways(&mut self) -> String {
        self.size("ways", self.stage.leaves().next_power_of_two().min(WAYS))
    }

    /// Defines the row's indices, and the leaf's columns as `start..end`, from `block` and `way`.
    pub fn find_leaf(&mut self) {
        let per_row = self.size("per_row", self.stage.leaves_per_row());
        let leaves = self.size("leaves", self.stage.leaves());
        let columns = self.size("columns", self.stage.size(&self.stage.columns));
        let length = LEAF * LANES;
        self.writer.line(format!(
            "const uint64_t leaf = block * {WAYS} + way;
const int64_t start = leaf % {per_row} * {length}, end = leaf < {leaves} ? np::minimum(start + {length}, {columns}) : 0;"
        ));
        self.define(&format!("leaf / {per_row}"), &self.stage.rows);
    }

    /// Joins the element at `column` to `sum`.
    pub fn take_in(&mut self, sum: &str) {
        self.define("column", &self.stage.columns);
        let value = self.print(&self.stage.value);
        self.writer.line(self.join(sum, &value));
    }

    pub(super) fn print_vector(&mut self, lanes: Lanes, value: &Expr) -> String {
        match &mut self.addresses {
            Some(addresses) => {
                addresses.new_scope();
                addresses.print_vector(self.writer, lanes, value)
            }
            None => Vectors::new(self.writer, lanes, &mut |_, _| None, &Writer::read).values(&[value]).remove(0),
        }
    }

    pub(super) fn print(&mut self, expr: &Expr) -> String {
        match &mut self.addresses {
            Some(addresses) => {
                addresses.new_scope();
                addresses.print(self.writer, expr)
            }
            None => self.writer.expr(expr, &mut |_, _| None),
        }
    }

    /// The statement that joins `value` to `sum`.
    pub fn join(&self, sum: &str, value: &str) -> String {
        format!("{sum} = {};", bare(&binary(self.stage.op.combiner(), self.stage.value.dtype(), sum, value)))
    }

    /// Defines the indices along `axes`, from their row-major position.
    pub fn define(&mut self, position: &str, axes: &[usize]) {
        let (extents, general) = (&self.stage.extents, self.addresses.is_some());
        self.writer.unflatten(position, axes, |writer, axis| size(writer, general, "n", extents[axis]));
    }

    pub(super) fn size(&mut self, stem: &'static str, value: usize) -> String {
        size(self.writer, self.addresses.is_some(), stem, value)
    }
}

fn size(writer: &mut Writer, general: bool, stem: &'static str, value: usize) -> String {
    if general { writer.size(stem, value as i64) } else { format!("{value}L") }
}
