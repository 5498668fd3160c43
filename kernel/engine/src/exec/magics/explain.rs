//! `%explain`: the last cell's launches, as an outline that follows its loops.

use std::sync::Arc;

use itertools::Itertools;
use syclab_codegen::Routine;
use syclab_codegen::schedule::{Faster, Repeat, Task, Way};
use syclab_display::Bundle;
use syclab_runtime::human_bytes;

use super::source::transfer;
use super::timing::duration;
use super::{Names, count, lines, usage};
use crate::CellError;
use crate::exec::record::Ran;
use crate::exec::routines::Routines;
use crate::exec::{Executor, Schedule};

impl Executor {
    pub fn explain(&mut self, arguments: &str, names: Names) -> Result<Bundle, CellError> {
        if !arguments.trim().is_empty() {
            return Err(usage("`%explain` takes no arguments: it tells of the last cell that ran on the device"));
        }
        self.latest_record("`%explain`")?;
        let device = self.device()?;
        let record = self.latest_record("`%explain`")?;
        let mut text = format!("{}, {}\n", device.name, self.settings());
        if !record.programs.is_empty() {
            let compiled = match record.compiling.is_zero() {
                true => "nothing to compile first".into(),
                false => format!("after {} of compiling", duration(record.compiling.as_secs_f64())),
            };
            text += &format!("{} in all, {compiled}\n", count(record.launches, "launch", "launches"));
        }
        for ran in &record.programs {
            let names = &ran.names(names);
            let mut outline = Outline { ran, routines: &self.routines, names, text: &mut text, depth: 0 };
            outline.say("");
            if ran.times > 1 {
                outline.say(&format!("{} times, from the host:", ran.times));
                outline.depth += 1;
            }
            outline.tasks(&ran.planned.tasks);
        }
        record.handwritten.iter().for_each(|cell| text.extend(["\n", cell.explanation.trim_end(), "\n"]));
        Ok(Bundle::text(text.trim_end()))
    }
}

struct Outline<'a> {
    ran: &'a Ran,
    routines: &'a Routines,
    names: Names<'a>,
    text: &'a mut String,
    depth: usize,
}

impl Outline<'_> {
    fn say(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([line, "\n"]));
    }

    fn indented(&mut self, inside: impl FnOnce(&mut Self)) {
        self.depth += 1;
        inside(self);
        self.depth -= 1;
    }

    fn tasks(&mut self, tasks: &[Task]) {
        for task in tasks {
            match task {
                Task::Commands { commands, line, .. } => {
                    for command in commands {
                        command.routine().into_iter().for_each(|routine| self.routine(routine));
                        transfer(command, self.names)
                            .into_iter()
                            .for_each(|text| self.say(&format!("line {line}: {text}")));
                    }
                }
                Task::If { then, otherwise, .. } => [then, otherwise].into_iter().for_each(|body| self.tasks(body)),
                Task::Block(_, body) => self.tasks(body),
                Task::Loop(repeat) => self.repeat(repeat),
                _ => {}
            }
        }
    }

    fn routine(&mut self, routine: &Routine) {
        self.say(&format!("{}: {}", lines(&routine.lines), routine.summary));
        let [global, local] = [&routine.range.global(), &routine.range.local].map(|sizes| sizes.iter().join(" × "));
        self.indented(|this| {
            this.say(&format!("range {global}, work-group size {local}"));
            let Some(info) = this.routines.info(routine) else { return };
            let figures = [
                ("work_group_size", info.work_group_size),
                ("preferred_work_group_size_multiple", info.preferred_work_group_size_multiple),
                ("max_sub_group_size", info.max_sub_group_size),
                ("registers", info.registers),
            ];
            let figures =
                figures.into_iter().filter(|&(_, value)| value > 0).map(|(name, value)| format!("{name} {value}"));
            let private =
                (info.private_memory > 0).then(|| format!("private memory {}", human_bytes(info.private_memory)));
            this.say(&figures.chain(private).join(", "));
        });
    }

    fn repeat(&mut self, repeat: &Arc<Repeat>) {
        let [on_plain, on_faster] = self.ran.counts.turns.get(&repeat.source.label).copied().unwrap_or_default();
        let choice = self.ran.planned.choice(repeat);
        let faster = choice.and_then(|choice| choice.faster.as_ref());
        if let (true, Way::Tasks(plain)) = (repeat.is_stretch(), &repeat.way) {
            return match faster.filter(|_| on_faster > 0) {
                Some(Faster::Resident(sliced)) => self.routine(&sliced.routine),
                Some(Faster::Fused(strides)) => self.tasks(&strides[0].tasks),
                None => self.tasks(plain),
            };
        }
        let (one, many) = if repeat.is_over_bands() { ("band of rows", "bands of rows") } else { ("turn", "turns") };
        let head = format!("line {}: loop, {}", repeat.source.line, count(on_plain + on_faster, one, many));
        let (how, body) = match (faster.filter(|_| on_faster > 0), &repeat.way) {
            (Some(Faster::Resident(sliced)), _) => ("resident: 0 launches a turn".into(), Err(sliced)),
            (_, Way::Sliced(sliced)) => ("one routine: 0 launches a turn".into(), Err(sliced)),
            (Some(Faster::Fused(strides)), _) => {
                let (launches, turns) = (launches(&strides[0].tasks), strides[0].turns);
                let each = count(launches.div_ceil(turns), "launch", "launches");
                let how = match turns {
                    1 => format!("fused: {each} a turn"),
                    _ => format!("fused and blocked in time: {launches} for {turns} turns, so under {each} a turn"),
                };
                let on_trial = if strides[0].protected.is_some() { ", on trial" } else { "" };
                (how + on_trial, Ok(&strides[0].tasks[..]))
            }
            (None, Way::Tasks(full)) => {
                let body = repeat.bodies().next().unwrap_or(full);
                (format!("plain: {} a turn", count(launches(body), "launch", "launches")), Ok(body))
            }
        };
        self.say(&format!("{head}, {how}"));
        self.indented(|this| {
            match (faster, on_plain, on_faster) {
                (Some(faster), _, 0) => {
                    let name = if matches!(faster, Faster::Resident(_)) { "resident" } else { "fused" };
                    let failed = faster.routine_sets().concat().iter().any(|routine| this.routines.has_failed(routine));
                    this.say(&match failed {
                        true => format!("not {name}: its routine did not build, which is a bug in syclab"),
                        false => format!(
                            "not {name}: the loop was over before that was compiled (`%config schedule=best` waits)"
                        ),
                    });
                }
                (Some(_), 1.., _) => {
                    this.say(&format!("{} on the plain schedule", count(on_plain, "turn ran", "turns ran")))
                }
                _ => {}
            }
            for (name, reason) in choice.iter().flat_map(|choice| &choice.refusals) {
                this.say(&format!("not {name}: {reason}"));
            }
            if choice.is_none() && body.is_ok() {
                this.say(match this.ran.planned.schedule {
                    Schedule::Plain => "no faster schedule was tried: `%config schedule=plain`",
                    _ => "no faster schedule was tried: the loop is too short to gain by one",
                });
            }
            match body {
                Ok(tasks) => this.tasks(tasks),
                Err(sliced) => this.routine(&sliced.routine),
            }
        });
    }
}

/// Those of one pass through the tasks. An inner loop that the executor drives has a line of its own.
fn launches(tasks: &[Task]) -> u64 {
    let of_one = |task: &Task| match task {
        Task::Commands { commands, .. } => commands.len() as u64,
        Task::If { then, otherwise, .. } => launches(then).max(launches(otherwise)),
        Task::Block(_, body) => launches(body),
        Task::Loop(repeat) => u64::from(matches!(repeat.way, Way::Sliced(_))),
        _ => 0,
    };
    tasks.iter().map(of_one).sum()
}
