//! Moves the array that a loop mostly updates to a padded copy, in which each row of the update starts a cache line.
//!
//! A store that lies across two lines takes twice as long, and such a loop waits for little else.

use syclab_lang::ir::{Access, Assign, BinaryOp, Buffer, Expr, Loop, Statement};

use super::{FEWEST_TURNS, LINE_BYTES, padded};
use crate::ids::Ids;
use crate::linear::has_hazard;
use crate::passes::change_loads;
use crate::plain::over_whole_buffer;
use crate::schedule::{expected_turns, work};

/// Gives the statements that make the copy and that write it back, if the loop now works on one.
pub fn align(repeat: &mut Loop) -> Option<[Assign; 2]> {
    let update =
        main_update(&repeat.body, work(&repeat.body) / 2.0).filter(|_| expected_turns(repeat) >= FEWEST_TURNS)?;
    let (buffer, line) = (update.target.buffer.clone(), update.line);
    let (&[rows, columns], lanes) = (&*buffer.shape, LINE_BYTES / buffer.dtype.bytes()) else { return None };
    let first = over_whole_buffer(update)?.1[1].start;
    let lead = first.next_multiple_of(lanes) - first;
    if columns < 3 * lanes || lead == 0 && columns % lanes == 0 {
        return None;
    }
    let copy = Ids::Aligned.buffer(0, buffer.dtype, &padded(&[rows, lead + columns], buffer.dtype));
    let moved = |access: &Access| match &access.at[..] {
        [row, column] => {
            Some(Access { buffer: copy.clone(), at: vec![row.clone(), column.with(BinaryOp::Add, lead as i64)] })
        }
        _ => None,
    };
    let mut body = repeat.body.clone();
    redirect(&mut body, &buffer, &moved)?;
    repeat.body = body;
    let (original, aligned) = (Access::whole(&buffer), moved(&Access::whole(&buffer))?);
    Some([(&aligned, &original), (&original, &aligned)].map(|(target, from)| Assign {
        target: target.clone(),
        extents: buffer.shape.to_vec(),
        value: Expr::load(from.clone()),
        groups: None,
        line,
    }))
}

/// An update in place that does more than `least` work in each run of the statements.
fn main_update(body: &[Statement], least: f64) -> Option<&Assign> {
    body.iter().find_map(|statement| match statement {
        Statement::Assign(assign) => {
            (has_hazard(assign) && work(std::slice::from_ref(statement)) > least).then_some(assign)
        }
        Statement::Loop(inner) => main_update(&inner.body, least / expected_turns(inner)),
        _ => None,
    })
}

/// Changes each access to a buffer. It fails if one cannot be moved, or the buffer is used as a whole.
fn redirect(body: &mut [Statement], buffer: &Buffer, moved: &dyn Fn(&Access) -> Option<Access>) -> Option<()> {
    for statement in body {
        let mut follows = true;
        change_loads(statement, |load| {
            follows &= load.buffer != *buffer || moved(load).is_some();
            moved(load).filter(|_| load.buffer == *buffer)
        });
        match statement {
            Statement::Assign(assign) if assign.target.buffer == *buffer => assign.target = moved(&assign.target)?,
            _ => (!statement.written().contains(&buffer)).then_some(())?,
        }
        statement.bodies_mut().try_for_each(|inner| redirect(inner, buffer, moved)).filter(|_| follows)?;
    }
    Some(())
}
