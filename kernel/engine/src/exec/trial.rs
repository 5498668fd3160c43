//! Runs a stride that may have to be taken back, because the loop turns out to end within it.

use syclab_codegen::schedule::Task;
use syclab_lang::ir::{Buffer, Stop};
use syclab_runtime::Result;

use super::walk::{Flow, Walk};

impl Walk<'_> {
    /// Gives nothing if the tasks were abandoned. The variables and `protected` are then as they were, and nothing has
    /// been reported.
    pub(super) fn on_trial(&mut self, tasks: &[Task], protected: &[Buffer]) -> Result<Option<Flow>> {
        let values = self.values.clone();
        self.memory.pin(protected);
        self.unreported = Some(Vec::new());
        let flow = self.tasks(tasks);
        let events = self.unreported.take().unwrap_or_default();
        if let Ok(Flow::Next) = flow {
            self.memory.unpin();
            events.iter().for_each(|(event, values)| self.report(*event, values));
            return flow.map(Some);
        }
        self.memory.return_to_pinned();
        self.values = values;
        Ok(Some(flow?).filter(|flow| matches!(flow, Flow::Stopped(Stop::InterruptedInTurn { .. }))))
    }
}
