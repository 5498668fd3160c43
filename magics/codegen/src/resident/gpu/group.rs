//! Writes the routine for an arrangement: what comes before and after its turns, and the barriers round each statement.
//!
//! Arrays are copied to registers and local memory for each slice of turns. The compute unit's cache serves the rest.

use itertools::Itertools;
use syclab_lang::ir::{Assign, Buffer, Reduce, Scalar, Statement, Target};

use super::BARRIER;
use super::arrangement::{Arrangement, SCRATCH, footprint};
use super::estimate::runs;
use super::layout::Member;
use super::owned::Owned;
use super::phases::{Phase, Sync, is_unordered};
use super::strided::Strided;
use crate::cpp::{Writer, butterfly, literal, type_name};
use crate::passes::{Place, Places};
use crate::reduce::LANES;
use crate::serial::{Arrays, Scope};
use crate::{Argument, Limits, Range};

/// The stop flag is in the host's memory, and takes microseconds to read. So only one look in this many reads it.
const LOOKS: usize = 16;

pub struct WorkGroup<'a> {
    arrangement: &'a Arrangement,
    limits: &'a Limits,
    /// What is live between turns.
    lasting: Places,
    /// Those of the array statements that are still to be written.
    phases: std::vec::IntoIter<&'a Phase>,
}

impl<'a> WorkGroup<'a> {
    pub fn new(arrangement: &'a Arrangement, lasting: Places, limits: &'a Limits) -> Self {
        let all = runs(&arrangement.body).into_iter().zip(&arrangement.phases);
        let phases = all.filter(|((statement, _), _)| matches!(statement, Statement::Assign(_) | Statement::Reduce(_)));
        Self { arrangement, limits, lasting, phases: phases.map(|(_, phase)| phase).collect_vec().into_iter() }
    }

    fn owned<'b>(&'b self, writer: &'b mut Writer) -> Owned<'b> {
        Owned { layout: &self.arrangement.layout, writer }
    }

    fn strided(&self) -> Strided {
        Strided { items: self.arrangement.items }
    }

    fn lasting_members(&self) -> impl Iterator<Item = &Member> {
        self.arrangement.layout.members.iter().filter(|member| self.lasting.contains(&Place::Buffer(member.buffer.id)))
    }

    /// Writes the next array statement.
    fn phase(&mut self, scope: &mut Scope, write: impl FnOnce(&Self, &mut Scope, &Phase)) {
        let phase = self.phases.next().expect("each statement has a phase");
        self.synchronise(&mut scope.writer, &phase.before);
        write(self, scope, phase);
        self.synchronise(&mut scope.writer, &phase.after);
    }

    fn synchronise(&self, writer: &mut Writer, syncs: &[Sync]) {
        for sync in syncs {
            match *sync {
                Sync::Barrier => writer.line(BARRIER),
                Sync::Publish(buffer, cell) => {
                    self.owned(writer).publish(self.arrangement.layout.member(buffer).expect("it is held"), cell);
                }
            }
        }
    }

    /// Folds each work-item's `part` into `total`, which all then have with the same bits. It ends with a barrier.
    fn fold_across(&self, writer: &mut Writer, reduce: &Reduce, identity: Scalar, [part, total]: [&str; 2]) {
        let (dtype, sub_groups) = (reduce.value.dtype(), self.arrangement.items / LANES);
        let halving = |count: usize| butterfly(reduce.op, dtype, total, count);
        let (element, identity, within, across) =
            (type_name(dtype), literal(identity), halving(LANES), halving(sub_groups));
        writer.line(format!(
            "const auto lanes = item.get_sub_group();
{element}* const parts = ({element}*)(near + 16);
{total} = {part};
{within}
if (lane == 0) parts[id / {LANES}] = {total};
{BARRIER}
{total} = lane < {sub_groups} ? parts[lane] : {identity};
{BARRIER}
{across}
{total} = sycl::select_from_group(lanes, {total}, 0);"
        ));
    }

    fn copy(&self, writer: &mut Writer, to: &str, from: &str, buffer: &Buffer) {
        writer.line(format!(
            "for (unsigned e = id; e < {}; e += {}) {to}[e] = {from}[e];",
            buffer.elements(),
            self.arrangement.items
        ));
    }
}

impl Arrays for WorkGroup<'_> {
    fn range(&self) -> Range {
        Range { groups: vec![1], local: vec![self.arrangement.items as u64] }
    }

    fn begin(&mut self, scope: &mut Scope) {
        let writer = &mut scope.writer;
        writer.require(include_str!("group.hpp"));
        // Other work-items write through the same pointers.
        writer.pointers_alias = true;
        writer.occupancy = Some((self.arrangement.items as u64, 1));
        if !self.limits.is_nvidia {
            writer.attributes = format!("[[sycl::reqd_sub_group_size({LANES})]] ");
        }
        let Arrangement { layout, others, local, .. } = self.arrangement;
        let mut near = layout.members.iter().filter_map(|member| layout.local_part(member)).collect_vec();
        near.iter().for_each(|part| drop(writer.write(part)));
        near.extend_from_slice(local);
        let used = writer.arguments().filter_map(|(argument, _)| match argument {
            Argument::Read(buffer) | Argument::Write(buffer) => Some(buffer.clone()),
            _ => None,
        });
        let mut bytes = SCRATCH + near.iter().map(footprint).sum::<usize>();
        for temporary in used.filter(|buffer| !others.contains(buffer) && !near.contains(buffer)).collect_vec() {
            if bytes + footprint(&temporary) <= self.limits.local_bytes {
                bytes += footprint(&temporary);
                near.push(temporary);
            }
        }
        let memory = writer.argument(Argument::Local(bytes));
        writer.line(format!(
            "const auto item = get_nd_item<1>();
const unsigned id = item.get_local_id(0), lane = id % {LANES};
uint8_t* const near = (uint8_t*)&{memory};
unsigned looks = 0;"
        ));
        let mut offset = SCRATCH;
        for buffer in &near {
            let (pointer, place) = (writer.read(buffer), format!("(({}*)(near + {offset}))", type_name(buffer.dtype)));
            if local.contains(buffer) {
                writer.line(format!("const auto home_{pointer} = {pointer};"));
                self.copy(writer, &place, &pointer, buffer);
            }
            writer.line(format!("{pointer} = {place};"));
            offset += footprint(buffer);
        }
        let mut owned = self.owned(writer);
        owned.declare();
        self.lasting_members().for_each(|member| owned.copy_in(member));
        writer.line(BARRIER);
    }

    fn assign(&mut self, scope: &mut Scope, assign: &Assign) {
        self.phase(scope, |this, scope, phase| match &phase.pieces {
            Some(pieces) => this.owned(&mut scope.writer).assign(assign, pieces, phase.waits_to_write),
            None => this.strided().assign(scope, assign),
        });
    }

    fn reduce(&mut self, scope: &mut Scope, reduce: &Reduce) {
        self.phase(scope, |this, scope, phase| {
            let (Target::Var(var), true) = (&reduce.target, is_unordered(reduce)) else {
                return this.strided().reduce(scope, reduce);
            };
            let (writer, identity) = (&mut scope.writer, reduce.op.identity(var.dtype));
            writer.open("");
            let part = match &phase.pieces {
                Some(pieces) => this.owned(writer).fold(reduce, pieces, identity),
                None => this.strided().fold(writer, reduce, identity),
            };
            let total = writer.local(*var);
            this.fold_across(writer, reduce, identity, [&part, &total]);
            writer.close();
        });
    }

    fn sync(&mut self, scope: &mut Scope) {
        scope.writer.line(BARRIER);
    }

    fn leader(&self) -> Option<&str> {
        Some("id == 0")
    }

    fn is_set(&mut self, scope: &mut Scope, flag: &str) -> String {
        let writer = &mut scope.writer;
        writer.line("bool is_set = false;");
        writer.open(format!("if (++looks % {LOOKS} == 0)"));
        writer.line(format!("if (id == 0) *near = *{flag} != 0;\n{BARRIER}\nis_set = *near;\n{BARRIER}"));
        writer.close();
        "is_set".into()
    }

    fn end(&mut self, scope: &mut Scope) {
        let writer = &mut scope.writer;
        let writes = self.arrangement.phases.iter().flat_map(|phase| &phase.writes);
        for member in
            self.lasting_members().filter(|member| writes.clone().any(|touch| touch.buffer == member.buffer.id))
        {
            self.owned(writer).copy_out(member);
        }
        for buffer in &self.arrangement.local {
            let pointer = writer.read(buffer);
            if writer.arguments().any(|(argument, _)| *argument == Argument::Write(buffer.clone())) {
                self.copy(writer, &format!("home_{pointer}"), &pointer, buffer);
                writer.line(format!("{pointer} = home_{pointer};"));
            }
        }
    }
}
