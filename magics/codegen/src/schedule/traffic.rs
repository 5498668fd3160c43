//! How much a program gets done, in the terms of `%%time`. No schedule changes these figures.

use syclab_lang::ir::{Assign, Label, Reduce, Statement};

use super::{expected_turns, loaded};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    /// For each turn of each loop, and once for what is outside them, the elements of the largest statement.
    pub cells: f64,
    /// What would cross the memory bus if each statement read and wrote each of its arrays once.
    pub bytes: f64,
}

/// `turns` gives all the turns that a loop made, where they were counted.
pub fn traffic(body: &[Statement], turns: &dyn Fn(Label) -> Option<u64>) -> Traffic {
    let mut total = Traffic::default();
    let largest = add(body, 1.0, turns, &mut total);
    Traffic { cells: total.cells + largest, ..total }
}

/// Adds the statements, run `times` over, except for the cells of those outside inner loops: it gives the most of these.
fn add(body: &[Statement], times: f64, turns: &dyn Fn(Label) -> Option<u64>, total: &mut Traffic) -> f64 {
    let mut largest = 0f64;
    for statement in body {
        match statement {
            Statement::Assign(Assign { extents, .. }) | Statement::Reduce(Reduce { extents, .. }) => {
                let points = extents.iter().product::<usize>();
                let passes = loaded(statement).chain(statement.written().into_iter().cloned());
                total.bytes += times
                    * passes.map(|buffer| points.min(buffer.elements()) * buffer.dtype.bytes()).sum::<usize>() as f64;
                largest = largest.max(points as f64);
            }
            Statement::Loop(repeat) => {
                let times = turns(repeat.label).map_or(times * expected_turns(repeat), |turns| turns as f64);
                let in_turn = add(&repeat.body, times, turns, total);
                total.cells += times * in_turn;
            }
            _ => largest = statement.bodies().map(|body| add(body, times, turns, total)).fold(largest, f64::max),
        }
    }
    largest
}
