//! A sweep's folds. Each work-item folds its own points, and each sub-group stores one total. A float sum is kept
//! apart for each point of the block instead, and stored at the end of each band.

use super::shape::Shape;
use crate::cpp::{Writer, bare, binary, butterfly, literal, type_name};
use crate::fused::{Fold, Fusion};

/// What a fold has so far, for a point of the block.
pub fn total(fold: Fold, (row, column): (i64, i64)) -> String {
    format!("total{}{}", fold.number, if fold.band.is_some() { format!("[{row}][{column}]") } else { String::new() })
}

/// The statement that takes a point's value into its total.
pub fn take_in(fold: Fold, point: (i64, i64), value: &str) -> String {
    let (total, value) = (total(fold, point), format!("{}({value})", type_name(fold.dtype)));
    format!("{total} = {};", bare(&binary(fold.op.combiner(), fold.dtype, &total, &value)))
}

/// The statement that begins a band.
pub fn restart(fold: Fold, point: (i64, i64)) -> String {
    format!("{} = {};", total(fold, point), literal(fold.op.identity(fold.dtype)))
}

/// Declares the totals, and `finish`, which stores them. Every work-item must call it, even one with no tile.
pub fn declare(writer: &mut Writer, fusion: &Fusion, shape: &Shape) {
    for (_, fold) in fusion.folds() {
        let (element, rows, columns) = (type_name(fold.dtype), shape.block.rows, shape.block.width());
        writer.line(match fold.band {
            Some(_) => format!("{element} total{}[{rows}][{columns}] = {{}};", fold.number),
            None => fold.declaration(),
        });
    }
    writer.open("const auto finish = [&]");
    for (store, fold) in fusion.folds_by_parts() {
        let (parts, total) = (shape.tiles() * shape.sub_groups, total(fold, (0, 0)));
        let totals = writer.write(&store.totals(parts));
        writer.line(butterfly(fold.op, fold.dtype, &total, shape.lanes as usize));
        let part = format!("{} + int64_t(tile) * {} + sub_group", fold.turn * parts, shape.sub_groups);
        writer.line(format!("if (lane == 0) {totals}[{part}] = {total};"));
    }
    writer.close_with(";");
}
