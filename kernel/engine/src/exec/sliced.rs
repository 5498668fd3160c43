//! Launches one slice of a loop that is a single routine, and takes in what it reports.
//!
//! `syclab_codegen::serial` describes the state through which the two talk.

use std::time::Instant;

use itertools::Itertools;
use syclab_codegen::Range;
use syclab_codegen::resident::{Rehearsal, TABLE_TURNS};
use syclab_codegen::schedule::Repeat;
use syclab_codegen::serial::{ENDING, Ending, LINE, LOG_WORDS, LOGGED, Sliced, TURN, VARS};
use syclab_lang::ir::{Scalar, Stop};
use syclab_runtime::{self as runtime, Result, Usm};

use super::turns::Position;
use super::walk::{Flow, Slice, Walk};

/// The time that a slice should take.
const SLICE_SECONDS: f64 = 0.04;

/// The compiler may fold a loop away, and its slices would then grow until an endless loop had ended.
const MOST_TURNS: u64 = 1 << 28;

impl Walk<'_> {
    /// Runs at most `most` turns from `position`, and moves it on.
    pub(super) fn slice(
        &mut self,
        repeat: &Repeat,
        sliced: &Sliced,
        position: &mut Position,
        most: u64,
    ) -> Result<Flow> {
        let most = if sliced.rehearsal.is_empty() { most } else { most.min(TABLE_TURNS - position.turn % TABLE_TURNS) };
        let lanes = if sliced.side_by_side && self.limits.is_gpu { 256 * self.limits.compute_units } else { 1 } as f64;
        let items: u64 = sliced.routine.range.local.iter().product();
        let operation = if self.limits.is_gpu { 1e-8 / items as f64 } else { 1e-9 };
        let name = &sliced.routine.code.name;
        let guess = || SLICE_SECONDS / (operation * repeat.work.max(1.0)) * lanes;
        let wanted = self.slice_turns.get(name).copied().unwrap_or_else(guess).max(lanes);
        let count = (wanted as u64).clamp(1, most.min(MOST_TURNS));

        let words = sliced.log_start() + if sliced.reports.is_empty() { 0 } else { LOG_WORDS };
        let state = self.memory.take(self.queue, (8 * words as u64, Usm::Device))?;
        if !sliced.vars.is_empty() {
            let vars = sliced.vars.iter().flat_map(|&var| self.values.get(var).bits().to_le_bytes()).collect_vec();
            self.queue.write(&state, 8 * VARS as u64, &vars)?;
        }
        self.rehearse(repeat, &sliced.rehearsal, position.turn..position.turn + count)?;
        let (range, started) = (self.range(sliced, count), Instant::now());
        self.launch(
            &sliced.routine,
            &range,
            Some(Slice { turns: position.turn..position.turn + count, state: &state }),
        )?;

        let flow = if !position.is_outermost && !sliced.replies() && repeat.is_counted && count == most {
            self.pace.count(1e-5 + SLICE_SECONDS * count as f64 / wanted)?;
            position.turn += count;
            Flow::Next
        } else {
            self.pace.drain()?;
            let better = count as f64 * (SLICE_SECONDS / started.elapsed().as_secs_f64()).min(16.0);
            self.slice_turns.insert(name.clone(), if count == most { wanted.max(better) } else { better });
            self.take_reply(repeat, sliced, &state, position, count)?
        };
        self.memory.give_back(state);
        Ok(flow)
    }

    /// Fills the routine's tables for these turns.
    fn rehearse(&mut self, repeat: &Repeat, steps: &[Rehearsal], turns: std::ops::Range<u64>) -> Result<()> {
        if steps.is_empty() {
            return Ok(());
        }
        let (mut values, mut entries) = (self.values.clone(), vec![Vec::new(); steps.len()]);
        for turn in turns.clone() {
            values.set(repeat.source.counter, Scalar::I64(turn as i64));
            for (step, entries) in steps.iter().zip(&mut entries) {
                let (Rehearsal::Set(_, expr) | Rehearsal::Enter(_, expr)) = step;
                let value = values.evaluate(expr, &mut |_, _| unreachable!("a rehearsal reads no array"))?;
                match step {
                    Rehearsal::Set(var, _) => values.set(*var, value),
                    Rehearsal::Enter(..) => entries.extend(value.to_bytes()),
                }
            }
        }
        for (step, entries) in steps.iter().zip(entries) {
            if let Rehearsal::Enter(table, _) = step {
                let offset = turns.start % TABLE_TURNS * table.dtype.bytes() as u64;
                self.queue.write(self.memory.of(self.queue, table)?, offset, &entries)?;
            }
        }
        Ok(())
    }

    fn range(&self, sliced: &Sliced, turns: u64) -> Range {
        if !sliced.side_by_side {
            return sliced.routine.range.clone();
        }
        let local = if self.limits.is_gpu { 32 } else { (turns / (8 * self.limits.compute_units as u64)).clamp(1, 64) };
        Range { groups: vec![turns.div_ceil(local)], local: vec![local] }
    }

    fn take_reply(
        &mut self,
        repeat: &Repeat,
        sliced: &Sliced,
        state: &runtime::Buffer,
        position: &mut Position,
        count: u64,
    ) -> Result<Flow> {
        let cut_short = |this: &Self, position: &Position, line| {
            let turns = this.outer_turns.filter(|_| !position.is_outermost).unwrap_or(position.turn);
            Ok(Flow::Stopped(Stop::InterruptedInTurn { turns, line }))
        };
        if sliced.side_by_side && self.pace.has_raised_stop() {
            return cut_short(self, position, repeat.source.line);
        }
        if !sliced.replies() && !self.pace.has_raised_stop() {
            position.turn += count;
            return Ok(Flow::Next);
        }
        let head = self.read_words(state, 0, sliced.log_start())?;
        position.turn = head[TURN];
        for (&var, word) in sliced.vars.iter().zip(&head[VARS..]) {
            self.values.set(var, Scalar::from_bytes(var.dtype, &word.to_le_bytes()));
        }
        let sources = head[VARS + sliced.vars.len()..].iter().map(|&place| sliced.swapped[place as usize].id);
        self.memory.permute(&sliced.swapped.iter().map(|buffer| buffer.id).zip(sources).collect_vec());

        let ending = sliced.endings[head[ENDING] as usize];
        let mut log = self.read_words(state, sliced.log_start(), head[LOGGED] as usize)?.into_iter();
        while let Some(report) = log.next() {
            let (event, dtypes) = &sliced.reports[report as usize];
            let values =
                dtypes.iter().zip(&mut log).map(|(&dtype, word)| Scalar::from_bytes(dtype, &word.to_le_bytes()));
            let values = values.collect_vec();
            if ending == Ending::Failed && log.len() == 0 {
                return Ok(self.failure(*event, values));
            }
            self.report(*event, &values);
        }
        match ending {
            Ending::Left(label) => Ok(Flow::Left(label)),
            Ending::Stopped => cut_short(self, position, head[LINE] as u32),
            Ending::Paused | Ending::Failed => Ok(Flow::Next),
        }
    }

    fn read_words(&self, state: &runtime::Buffer, first: usize, count: usize) -> Result<Vec<u64>> {
        let mut words = vec![[0; 8]; count];
        if count > 0 {
            self.queue.read(state, 8 * first as u64, words.as_flattened_mut())?;
        }
        Ok(words.into_iter().map(u64::from_le_bytes).collect())
    }
}
