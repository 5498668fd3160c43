//! Writes the routine for a fusion and a shape.
//!
//! In its text, `z`, `y` and `x` are coordinates of the grid. `step`, `row` and `column` are the same before they are
//! wrapped, the last two for the corner of the work-item's block. The tile owns `front..back`, `top..bottom` and
//! `left..right`. Stage `n` is the array `sn[age][row][column]`, whose subscripts are constants once loops are unrolled.

use itertools::Itertools;
use syclab_lang::ir::{Expr, Node};

use super::block::{Cells, Variant};
use super::division;
use super::shape::{Shape, core, sweep_margins};
use super::totals;
use super::transfer::{full_pack_length, pack_type};
use super::words::in_words;
use crate::cpp::{Writer, type_name};
use crate::fused::{AXES, Formula, Fusion, LAST, MIDDLE, Region, SWEEP, Source, StageId, Tap};
use crate::passes::loads;
use crate::routine::{Argument, Range, Routine};
use crate::target::Limits;

/// Farther outside the grid than any tile reaches.
const FAR: i64 = 1 << 20;

/// Writes the sweep.
pub struct Sweep<'a> {
    pub fusion: &'a Fusion,
    pub shape: &'a Shape,
    /// The one that is being written. Both share the windows, so a sweep can change from one to the other.
    pub variant: Variant,
    /// Holds all that an inner tile touches.
    pub core: Region,
    pub writer: &'a mut Writer,
    cells: Vec<Cells>,
}

pub fn routine(fusion: &Fusion, shape: &Shape, limits: &Limits) -> Routine {
    let words = if shape.block.per_cell > 1 { in_words(fusion) } else { None };
    let fusion = words.as_ref().unwrap_or(fusion);
    let mut writer = Writer::new();
    let items = (shape.lanes * shape.sub_groups) as u64;
    writer.share_floats = true;
    writer.eager_selects = true;
    writer.occupancy = Some((items, shape.resident as u64));
    if !limits.is_nvidia {
        writer.attributes = format!("[[sycl::reqd_sub_group_size({})]] ", shape.lanes);
    }
    writer.require(include_str!("sweep.hpp"));
    place_tile(&mut writer, fusion, shape);

    if shape.local_bytes > 0 {
        let memory = writer.argument(Argument::Local(shape.local_bytes as usize));
        writer.line(format!("uint8_t* const exchange = (uint8_t*)&{memory};"));
    }

    let cells = Variant::Edge.uses(fusion).iter().map(|uses| Cells::new(shape.block, uses)).collect();
    Sweep { fusion, shape, variant: Variant::Edge, core: core(fusion), writer: &mut writer, cells }.write();
    writer.line("finish();");
    let pitches = [shape.depth, shape.middle.pitch, shape.last.pitch].into_iter().zip(fusion.extents);
    let tile = pitches.filter(|&(_, extent)| extent > 1).map(|(pitch, extent)| pitch.min(extent)).join(" × ");
    let packed = if words.is_some() { ", four to a word" } else { "" };
    let summary = format!("tiles of {tile} in registers, {} points a work-item{packed}", shape.block.points());
    writer.finish("fused", Range { groups: vec![shape.tiles() as u64], local: vec![items] }, summary, Vec::new())
}

fn place_tile(writer: &mut Writer, fusion: &Fusion, shape: &Shape) {
    let is_long = fusion.extents.iter().any(|&extent| extent > 1 << 30);
    writer.line(format!("using Place = {};", if is_long { "int64_t" } else { "int" }));
    writer.line("const auto item = get_nd_item<1>();\nconst auto lanes = item.get_sub_group();");
    writer.line("const unsigned tile = item.get_group(0), id = item.get_local_id(0);");
    let sub_group = if shape.sub_groups == 1 { "0".into() } else { format!("id / {}", shape.lanes) };
    writer.line(format!("const int lane = id % {}, sub_group = {sub_group};", shape.lanes));
    totals::declare(writer, fusion, shape);
    let (mut faster, core, mut in_core) = (1, core(fusion), Vec::new());
    for (axis, cut, [from, low, high]) in
        [(LAST, shape.last, ["x0", "left", "right"]), (MIDDLE, shape.middle, ["y0", "top", "bottom"])]
    {
        let (number, extent) = (format!("Place(tile / {faster}u % {}u)", cut.tiles), fusion.extents[axis]);
        let (last, end) = (cut.tiles - 1, cut.before + cut.pitch);
        writer.line(format!(
            "const Place {from} = {number} * {} + {};
const Place {low} = {number} == 0 ? 0 : {from} + {};
const Place {high} = {number} == {last} ? {extent} : {from} + {end};",
            cut.pitch, cut.first, cut.before
        ));
        in_core.push(format!("{from} >= {} && {from} + {} <= {}", core.lo[axis], cut.width, core.hi[axis]));
        faster *= cut.tiles;
    }
    let ((early, late), block) = (sweep_margins(fusion), shape.block);
    let (depth, rim_depth) = (writer.size("depth", shape.depth), writer.size("depth", shape.rim_depth));
    let extent = fusion.extents[SWEEP];
    writer.line(format!(
        "const Place row = y0 + sub_group * {}, column = x0 + lane * {};
const bool in_core = {};
const Place depth = in_core ? {depth} : {rim_depth};
if (int64_t(tile / {faster}u) * depth >= {extent}) return finish();
const Place front = tile / {faster}u * depth, back = np::minimum<Place>(front + depth, {extent});
const Place first = front - {early}, end = back + {late};",
        block.rows,
        block.width(),
        in_core.join(" && "),
    ));
}

/// The test for a turn of the sweep's loop to be able to run the inner variant, unless none can.
///
/// All that the turn touches must lie in the core and meet no hole. So must all that the next few steps touch, since
/// the edge variant needs them to fill the windows that only it uses.
fn inner_test(fusion: &Fusion, shape: &Shape, core: &Region) -> Option<String> {
    // Words rely on bounds that hold only in the core, so all that has gone into their windows must lie there too.
    let kept: i64 = fusion.stages.iter().filter(|_| shape.block.per_cell > 1).map(|stage| stage.window - 1).sum();
    let behind = kept + fusion.stages.iter().map(|stage| stage.lag).max().unwrap_or(0);
    let filling: i64 = fusion.stages.iter().filter(|stage| stage.edge_only).map(|stage| stage.window - 1).sum();
    let past = shape.unroll + shape.ahead + shape.hint + filling;
    let spans = [
        (format!("base - {behind}"), format!("base + {past}"), behind + past),
        ("y0".into(), format!("y0 + {}", shape.middle.width), shape.middle.width),
        ("x0".into(), format!("x0 + {}", shape.last.width), shape.last.width),
    ];
    if (0..AXES).any(|axis| spans[axis].2 > core.extent(axis)) {
        return None;
    }
    let (lo, hi, _) = &spans[SWEEP];
    let inside = format!("in_core && {lo} >= {} && {hi} <= {}", core.lo[SWEEP], core.hi[SWEEP]);
    let formulas = Variant::Inner.stages(fusion).filter_map(|stage| fusion.stages[stage].formula());
    let clear = formulas.flat_map(|formula| &formula.holes).unique().map(|hole| {
        let apart =
            |axis: usize| format!("{} >= {} || {} <= {}", spans[axis].0, hole.hi[axis], spans[axis].1, hole.lo[axis]);
        format!("({})", (0..AXES).map(apart).join(" || "))
    });
    Some([inside].into_iter().chain(clear).join("\n    && "))
}

/// The tests for a point that is known to be in `known` to be in `region`.
pub fn within(at: &[String; AXES], region: &Region, known: &Region) -> Vec<String> {
    let tests = at.iter().enumerate().flat_map(|(axis, at)| {
        let low = (region.lo[axis] > known.lo[axis]).then(|| format!("({at} >= {})", region.lo[axis]));
        low.into_iter().chain((region.hi[axis] < known.hi[axis]).then(|| format!("({at} < {})", region.hi[axis])))
    });
    let tests = tests.collect_vec();
    if tests.is_empty() { vec!["true".into()] } else { tests }
}

/// The text of an expression at a point. `doubt` is as for `division::text`.
pub fn text(
    writer: &mut Writer,
    expr: &Expr,
    doubt: Option<&str>,
    at: &[String; AXES],
    taps: &dyn Fn(Tap) -> Option<String>,
) -> String {
    let indices = at.each_ref().map(|at| format!("int64_t({at})"));
    division::text(writer, expr, doubt, &mut |_, node| match &**node {
        Node::Index(affine) => Some(Writer::affine(affine, &indices.each_ref().map(String::as_str))),
        _ => taps(Tap::only(node)?),
    })
}

impl Sweep<'_> {
    fn write(&mut self) {
        let (fusion, shape) = (self.fusion, self.shape);
        let coordinates =
            |axis, corner: &str, count| (0..count).map(|at| self.on_grid(axis, &format!("{corner} + {at}"))).join(", ");
        let (y, x) = (coordinates(MIDDLE, "row", shape.block.rows), coordinates(LAST, "column", shape.block.width()));
        self.writer.line(format!("const Place y[] = {{{y}}};\nconst Place x[] = {{{x}}};"));
        for (id, stage) in fusion.stages.iter().enumerate() {
            let [ages, rows, columns] = self.cells[id].bounds().1;
            self.writer.line(format!("{} s{id}[{ages}][{rows}][{columns}] = {{}};", type_name(stage.dtype)));
            stage.field().into_iter().for_each(|field| self.start_loading(id, field));
        }
        self.writer.line("Place base = first;");
        let Some(test) = inner_test(fusion, shape, &self.core) else { return self.turns(Variant::Edge, "") };
        self.writer.line(format!("const auto is_inner = [&](Place base) {{ return {test}; }};"));
        self.writer.open("while (base < end)");
        self.turns(Variant::Edge, " && !is_inner(base)");
        self.turns(Variant::Inner, " && is_inner(base)");
        self.writer.close();
    }

    /// Runs one variant for as long as a test holds.
    fn turns(&mut self, variant: Variant, and_test: &str) {
        let (fusion, shape, stages) = (self.fusion, self.shape, variant.stages(self.fusion).collect_vec());
        self.variant = variant;
        self.writer.line("#pragma nounroll");
        self.writer.open(format!("for (; base < end{and_test}; base += {})", shape.unroll));
        self.writer.line("#pragma unroll");
        self.writer.open(format!("for (int turn = 0; turn < {}; ++turn)", shape.unroll));
        self.writer.line("const Place step = base + turn;");
        let windows = stages.iter().filter(|&&stage| self.cells[stage].bounds().1[0] > 1);
        self.writer.line(windows.map(|stage| format!("age(s{stage});")).join("\n"));
        let sharing = stages.iter().filter(|&&stage| !self.cells[stage].shared_rows().is_empty()).collect_vec();
        sharing.into_iter().for_each(|&stage| self.name_shared(stage));
        self.share(&stages, |age| age > 0);
        for &stage in &stages {
            match &fusion.stages[stage].source {
                Source::Field(field) => self.load(stage, field),
                Source::Formula(formula) => self.work_out(stage, formula),
            }
            fusion.stores.iter().filter(|store| store.stage == stage).for_each(|store| self.store(store));
            self.share(&[stage], |age| age == 0);
            self.gather_border(stage);
        }
        self.writer.close();
        self.writer.close();
    }

    /// Where the coordinates that this variant uses may lie.
    pub fn reach(&self) -> Region {
        (0..AXES).fold(Region::whole(self.fusion.extents), |reach, axis| {
            let extent = self.fusion.extents[axis];
            let is_confined = self.fusion.periodic[axis] || extent == 1 && axis != LAST;
            if is_confined { reach } else { reach.with(axis, if axis == MIDDLE { 0 } else { -FAR }, extent + FAR) }
        })
    }

    /// The coordinate that a place stands for.
    pub fn on_grid(&self, axis: usize, place: &str) -> String {
        let extent = self.fusion.extents[axis];
        if extent == 1 && axis != LAST {
            "0".into()
        } else if self.variant == Variant::Edge && self.fusion.periodic[axis] {
            let laps = extent * (FAR / extent + 1);
            format!("Place({}({place} + {laps}) % {extent})", if extent > 1 << 29 { "uint64_t" } else { "unsigned" })
        } else {
            format!("({place})")
        }
    }

    /// The coordinates of a point of the block, in slice `z`.
    pub fn point(&self, row: &str, column: &str) -> [String; AXES] {
        ["z".into(), format!("y[{row}]"), format!("x[{column}]")]
    }

    pub fn cell(&self, stage: StageId, age: i64, row: i64, column: i64) -> String {
        let (top, left) = self.cells[stage].bounds().0;
        format!("s{stage}[{age}][{}][{}]", row - top, column - left)
    }

    fn work_out(&mut self, stage: StageId, formula: &Formula) {
        let (fusion, block, expr) = (self.fusion, self.shape.block, self.variant.expr(formula));
        let z = self.on_grid(SWEEP, &format!("step - {}", fusion.stages[stage].lag));
        let mut at = self.point("j", &format!("k * {}", block.per_cell));
        if self.variant == Variant::Edge && loads(expr).iter().any(|access| Tap::of(access).is_none()) {
            // Loads from memory are in bounds only for points of the grid.
            at = [SWEEP, MIDDLE, LAST].map(|axis| format!("nearest({}, {})", at[axis], fusion.extents[axis]));
        }
        let corners = self.cells.iter().map(|cells| cells.bounds().0).collect_vec();
        let cell = |tap: Tap, age: i64| {
            let (top, left) = corners[tap.stage];
            format!("s{}[{age}][j + {}][k + {}]", tap.stage, tap.offset[MIDDLE] - top, tap.offset[LAST] - left)
        };
        division::with_fallback(self.writer, expr, |writer, doubt| {
            for (name, count) in [("j", block.rows), ("k", block.columns)] {
                writer.line("#pragma unroll");
                writer.open(format!("for (int {name} = 0; {name} < {count}; ++{name})"));
            }
            writer.line(format!("const Place z = {z};"));
            let value = text(writer, expr, doubt, &at, &|tap| Some(cell(tap, fusion.age(stage, tap))));
            writer.line(format!("{} = {value};", cell(Tap { stage, offset: [0; AXES] }, 0)));
            writer.close();
            writer.close();
        });
    }

    /// Names the local memory in which a stage shares its rows: `[row][pack][work-item]`.
    ///
    /// Two halves are used in turn, so that a sub-group may fill one while a slower one still reads the other. In a
    /// sweep each stage has two of its own, for odd and even steps. In a single slice, the stages take turns.
    fn name_shared(&mut self, stage: StageId) {
        let (shape, dtype) = (self.shape, self.fusion.stages[stage].dtype);
        let items = shape.lanes * shape.sub_groups;
        let half = |stage: StageId| {
            self.cells[stage].shared_rows().len() as i64
                * shape.block.columns
                * items
                * self.fusion.stages[stage].dtype.bytes() as i64
        };
        let offset = if self.fusion.extents[SWEEP] == 1 {
            let earlier = self.variant.stages(self.fusion).filter(|&other| other < stage && half(other) > 0);
            (earlier.count() as i64 % 2 * shape.local_bytes / 2).to_string()
        } else {
            format!("{} + (step & 1) * {}", 2 * (0..stage).map(half).sum::<i64>(), half(stage))
        };
        let length = full_pack_length(dtype, shape.block.columns);
        let (pack, packs) = (pack_type(dtype, length), shape.block.columns / length);
        self.writer.line(format!("const auto shared{stage} = ({pack} (*)[{packs}][{items}])(exchange + {offset});"));
    }

    /// Puts in local memory the rows that other sub-groups want of these stages, at the ages that `wanted` picks.
    fn share(&mut self, stages: &[StageId], wanted: fn(i64) -> bool) {
        let mut any = false;
        for &stage in stages {
            let length = full_pack_length(self.fusion.stages[stage].dtype, self.shape.block.columns);
            for (slot, (row, age)) in
                self.cells[stage].shared_rows().into_iter().enumerate().filter(|(_, row)| wanted(row.1))
            {
                for pack in 0..self.shape.block.columns / length {
                    let value = self.pack(stage, (age, row, pack * length), length);
                    self.writer.line(format!("shared{stage}[{slot}][{pack}][id] = {value};"));
                }
                any = true;
            }
        }
        if any {
            self.writer.line("sycl::group_barrier(item.get_group());");
        }
    }

    /// Gets the cells round the block. Those that would lie outside the tile come out as anything.
    fn gather_border(&mut self, stage: StageId) {
        let (shape, shared) = (self.shape, self.cells[stage].shared_rows());
        let length = full_pack_length(self.fusion.stages[stage].dtype, shape.block.columns);
        for (row, age) in self.cells[stage].foreign_rows() {
            let slot =
                shared.iter().position(|&own| own == (row.rem_euclid(shape.block.rows), age)).expect("it is shared");
            let other = format!("nearest(sub_group + {}, {})", row.div_euclid(shape.block.rows), shape.sub_groups);
            for pack in 0..shape.block.columns / length {
                let value = format!("shared{stage}[{slot}][{pack}][{other} * {} + lane]", shape.lanes);
                self.unpack(stage, (age, row, pack * length), length, &value);
            }
        }
        for (row, column, age) in self.cells[stage].shuffled().collect_vec() {
            let (lanes, own) = (column.div_euclid(shape.block.columns), column.rem_euclid(shape.block.columns));
            let (to, from) = (self.cell(stage, age, row, column), self.cell(stage, age, row, own));
            let way = if lanes < 0 { "right" } else { "left" };
            self.writer.line(match shape.block.per_cell {
                1 => format!("{to} = sycl::shift_group_{way}(lanes, {from}, {});", lanes.abs()),
                // A shift may bring any bits in from outside, and a word must keep within its bound.
                _ => format!("{to} = sycl::select_from_group(lanes, {from}, (lane + {lanes}) & {});", shape.lanes - 1),
            });
        }
    }
}
