//! The loads and stores of a GPU sweep. A work-item moves each row of its block in packs of up to 16 bytes.

use itertools::iproduct;
use syclab_lang::ir::{DType, Expr};

use super::block::{Block, Variant};
use super::emit::{Sweep, text, within};
use super::totals;
use super::words::WORD;
use crate::cpp::{Writer, type_name};
use crate::fused::{AXES, Destination, Field, Fusion, LAST, MIDDLE, Region, SWEEP, StageId, Store};

pub const WIDEST_PACK: usize = 16;

/// The bytes that memory moves at the least. A store of a part of them makes it read the rest.
pub const SECTOR: i64 = 32;

/// The most elements of this type in a pack, for a row of `count`.
pub fn full_pack_length(dtype: DType, count: i64) -> i64 {
    count.min((WIDEST_PACK / dtype.bytes()) as i64)
}

/// The elements in each pack of a field. Every pack is then aligned, and lies wholly in the field or wholly outside.
pub fn pack_length(fusion: &Fusion, field: &Field, block: Block) -> i64 {
    let is_innermost = field.access.at.last().and_then(Expr::affine).is_some_and(|at| at.scales[LAST] == 1);
    let period = if fusion.periodic[LAST] { fusion.extents[LAST] } else { 0 };
    let full = full_pack_length(field.access.buffer.dtype, block.width());
    let multiples = field.region.lo[LAST] | field.region.hi[LAST] | period | full;
    // A word is moved whole, or a byte at a time.
    let multiples = if multiples % block.per_cell == 0 { multiples } else { 1 };
    if is_innermost { 1 << multiples.trailing_zeros() } else { 1 }
}

/// A pack's C++ type. One element is no vector, and a vector holds no `bool`.
pub fn pack_type(dtype: DType, length: i64) -> String {
    let element = type_name(if dtype == DType::Bool { DType::U8 } else { dtype });
    if length == 1 { element.into() } else { format!("Pack<{element}, {length}>") }
}

impl Sweep<'_> {
    /// Sets the cells from `column` on to a pack's elements.
    pub fn unpack(&mut self, stage: StageId, (age, row, column): (i64, i64, i64), length: i64, pack: &str) {
        let cells = (0..length).map(|at| {
            let part = if length == 1 { String::new() } else { format!("[{at}]") };
            format!("{} = pack{part};", self.cell(stage, age, row, column + at))
        });
        self.writer.line(format!("{{ const auto pack = {pack}; {} }}", cells.collect::<Vec<_>>().join(" ")));
    }

    pub fn pack(&self, stage: StageId, (age, row, column): (i64, i64, i64), length: i64) -> String {
        let cells = (0..length).map(|at| self.cell(stage, age, row, column + at)).collect::<Vec<_>>();
        format!("{}{{{}}}", pack_type(self.fusion.stages[stage].dtype, length), cells.join(", "))
    }

    /// The type of a pack of `length` points in memory.
    fn stored_type(&self, dtype: DType, length: i64) -> String {
        let per_cell = self.shape.block.per_cell;
        if per_cell > 1 && length > 1 { pack_type(WORD, length / per_cell) } else { pack_type(dtype, length) }
    }

    /// As `unpack`, for the newest slice, counting points.
    fn unpack_points(&mut self, stage: StageId, (row, column): (i64, i64), length: i64, pack: &str) {
        let per_cell = self.shape.block.per_cell;
        if length >= per_cell {
            return self.unpack(stage, (0, row, column / per_cell), length / per_cell, pack);
        }
        let (cell, bits) = (self.cell(stage, 0, row, column / per_cell), column % per_cell * 8);
        self.writer.line(format!("{cell} {}= uint32_t({pack}) << {bits};", if bits == 0 { "" } else { "|" }));
    }

    /// As `pack`, for the newest slice, counting points.
    fn pack_points(&self, stage: StageId, (row, column): (i64, i64), length: i64) -> String {
        let per_cell = self.shape.block.per_cell;
        if length >= per_cell {
            return self.pack(stage, (0, row, column / per_cell), length / per_cell);
        }
        format!("uint8_t({} >> {})", self.cell(stage, 0, row, column / per_cell), column % per_cell * 8)
    }

    /// The row and first column of each pack of a field's block.
    fn packs(&self, field: &Field) -> (i64, Vec<(i64, i64)>) {
        let block = self.shape.block;
        let length = pack_length(self.fusion, field, block);
        (length, iproduct!(0..block.rows, (0..block.width()).step_by(length as usize)).collect())
    }

    /// The pack at these coordinates, as something to read or to assign to.
    fn element(&mut self, pointer: &str, field: &Field, length: i64, at: &[String; AXES]) -> String {
        let start = self.writer.expr(&field.start, &mut |_, _| None);
        let term = |axis: usize| match field.strides[axis] {
            0 => "0".into(),
            1 => at[axis].clone(),
            stride => format!("{} * {stride}L", at[axis]),
        };
        // The part that changes from step to step is the same for all work-items, and the rest never changes.
        let (slice, within) = (term(SWEEP), format!("{} + {}", term(MIDDLE), term(LAST)));
        format!(
            "*({}*)({pointer} + ({start} + {slice}) + ({within}))",
            self.stored_type(field.access.buffer.dtype, length)
        )
    }

    /// Declares the packs of a field that are on their way, and asks for the first slices.
    pub fn start_loading(&mut self, stage: StageId, field: &Field) {
        let (length, packs) = self.packs(field);
        let pack = self.stored_type(field.access.buffer.dtype, length);
        self.writer.line(format!("{pack} next{stage}_[{}][{}] = {{}};", self.shape.ahead.max(1), packs.len()));
        (0..self.shape.ahead).for_each(|place| self.request(stage, field, Some(place), &format!("first + {place}")));
    }

    /// Takes this step's slice of a field, and asks for a later one.
    pub fn load(&mut self, stage: StageId, field: &Field) {
        let ((length, packs), ahead) = (self.packs(field), self.shape.ahead);
        if ahead == 0 {
            self.request(stage, field, Some(0), "step");
        }
        for (number, (row, column)) in packs.into_iter().enumerate() {
            self.unpack_points(stage, (row, column), length, &format!("next{stage}_[0][{number}]"));
            for place in 1..ahead {
                self.writer.line(format!("next{stage}_[{}][{number}] = next{stage}_[{place}][{number}];", place - 1));
            }
        }
        if ahead > 0 {
            self.request(stage, field, Some(ahead - 1), &format!("step + {ahead}"));
        }
        if self.shape.hint > 0 && !self.fusion.stages[stage].edge_only {
            self.request(stage, field, None, &format!("step + {}", ahead + self.shape.hint));
        }
    }

    /// Loads the slice of a step to a place in the queue, or with none only to the cache.
    fn request(&mut self, id: StageId, field: &Field, place: Option<i64>, step: &str) {
        let (stage, (length, packs)) = (&self.fusion.stages[id], self.packs(field));
        let pointer = self.writer.read(&field.access.buffer);
        self.writer.open("");
        self.writer.line(format!("const auto z = {};", self.on_grid(SWEEP, &format!("{step} - {}", stage.lag))));
        for (number, (row, column)) in packs.into_iter().enumerate() {
            let at = self.point(&row.to_string(), &column.to_string());
            let mut tests = Vec::new();
            if self.variant == Variant::Edge {
                tests.extend(within(&at, &field.region, &self.reach()));
                if stage.edge_only && !stage.unread.is_empty() {
                    // A pack is left out only if its last element is unread too.
                    let unread = stage.unread.with(LAST, stage.unread.lo[LAST], stage.unread.hi[LAST] - length + 1);
                    tests.push(format!("!({})", within(&at, &unread, &self.reach()).join(" & ")));
                }
            }
            // Rows that only other stages need of the halo would be traffic for nothing.
            let (before, after) = (stage.before[MIDDLE], stage.after[MIDDLE]);
            if before < self.fusion.halo().0[MIDDLE] || after < self.fusion.halo().1[MIDDLE] {
                tests.push(format!("(row + {row} >= top - {before}) & (row + {row} < bottom + {after})"));
            }
            let element = self.element(&pointer, field, length, &at);
            let load = match place {
                Some(place) => format!("next{id}_[{place}][{number}] = {element};"),
                None if column * field.access.buffer.dtype.bytes() as i64 % SECTOR == 0 => {
                    format!("prefetch(&{element});")
                }
                None => continue,
            };
            self.writer.line(if tests.is_empty() { load } else { format!("if ({}) {load}", tests.join(" & ")) });
        }
        self.writer.close();
    }

    /// Writes the work-item's own points of the newest slice.
    pub fn store(&mut self, store: &Store) {
        // A point that a tile owns is in the grid, and one in an inner tile is in the core.
        let known = if self.variant == Variant::Inner { self.core } else { Region::whole(self.fusion.extents) };
        let at = |row: i64, column: i64| ["z".into(), format!("(row + {row})"), format!("(column + {column})")];
        let slices = known.with(SWEEP, store.region.lo[SWEEP], store.region.hi[SWEEP]);
        let tests = ["(z >= front) & (z < back)".into()].into_iter().chain(within(&at(0, 0), &slices, &known));
        let lag = self.fusion.stages[store.stage].lag;
        self.writer.open(format!("if (const auto z = step - {lag}; {})", tests.collect::<Vec<_>>().join(" & ")));
        let points = iproduct!(0..self.shape.block.rows, 0..self.shape.block.width());
        let banded = store.fold.and_then(|fold| Some((fold, fold.band?)));
        if let Some((fold, band)) = banded {
            for point in points.clone() {
                self.writer.line(totals::take_in(fold, point, &self.pack_points(store.stage, point, 1)));
            }
            self.writer.open(format!("if (unsigned(z + 1) % {band} == 0 || z + 1 == {})", store.region.hi[SWEEP]));
        }
        let (block, region) = (self.shape.block, store.region.with(SWEEP, known.lo[SWEEP], known.hi[SWEEP]));
        let length = store.to.field().map_or(1, |field| pack_length(self.fusion, field, block));
        let is_ragged = |bound: i64, limit: i64| bound % length != 0 && bound != limit;
        let cut = region.meet(&known);
        let is_ragged = is_ragged(cut.lo[LAST], known.lo[LAST]) || is_ragged(cut.hi[LAST], known.hi[LAST]);
        for (row, column) in iproduct!(0..block.rows, (0..block.width()).step_by(length as usize)) {
            let owned = format!(
                "(row + {row} >= top) & (row + {row} < bottom) & (column + {column} >= left) & (column + {column} < right)"
            );
            let whole =
                if is_ragged { region.with(LAST, region.lo[LAST], region.hi[LAST] - length + 1) } else { region };
            let tests = [owned.clone()].into_iter().chain(within(&at(row, column), &whole, &known));
            self.writer.open(format!("if ({})", tests.collect::<Vec<_>>().join(" & ")));
            self.put(store, (row, column), length, &at(row, column));
            self.writer.close();
            if is_ragged {
                self.writer.open(format!("else if ({owned})"));
                for column in column..column + length {
                    self.writer.open(format!("if ({})", within(&at(row, column), &region, &known).join(" & ")));
                    self.put(store, (row, column), 1, &at(row, column));
                    self.writer.close();
                }
                self.writer.close();
            }
        }
        if let Some((fold, _)) = banded {
            points.for_each(|point| self.writer.line(totals::restart(fold, point)));
            self.writer.close();
        }
        self.writer.close();
    }

    fn put(&mut self, store: &Store, (row, column): (i64, i64), length: i64, at: &[String; AXES]) {
        let value = match (store.fold, self.pack_points(store.stage, (row, column), length)) {
            (Some(fold), _) if fold.band.is_some() => totals::total(fold, (row, column)),
            (Some(fold), value) => return self.writer.line(totals::take_in(fold, (row, column), &value)),
            (None, value) => value,
        };
        let buffer = &store.to.access().buffer;
        let pointer = self.fusion.target(self.writer, buffer);
        let target = match &store.to {
            Destination::Field(field) => self.element(&pointer, field, length, at),
            Destination::Elements(access) => {
                let subscripts: Vec<_> =
                    access.at.iter().map(|subscript| text(self.writer, subscript, None, at, &|_| None)).collect();
                format!("{pointer}[{}]", Writer::position(access, &subscripts))
            }
        };
        self.writer.line(format!("{target} = {value};"));
    }
}
