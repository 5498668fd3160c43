//! One worker process, as the kernel holds it: starting it, talking to it, and learning how it died.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::lock;
use crate::channel::{Channel, send_descriptors, socket_pair};
use crate::process::{Capture, GLANCE, Job, describe, take_text, wait_readable};
use crate::protocol::{self, Command, DEVICE_FAULT_STATUS, Load, Span, side};
use crate::{Device, Error, Result, RoutineInfo, Toolchain};

static WORKER_PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// What any thread may do to a worker while another waits for its reply.
#[derive(Debug)]
pub(super) struct Process {
    job: Mutex<Job>,
    side: OwnedFd,
    output: Arc<Mutex<Capture>>,
    death: std::sync::OnceLock<Error>,
}

/// The ordered stream of commands and replies.
#[derive(Debug)]
pub(super) struct Link {
    pub process: Arc<Process>,
    pub device: Arc<Device>,
    channel: Channel,
    files: OwnedFd,
    /// The fence of an `Await` whose reply has yet to be read.
    awaited: Option<u64>,
    /// The device is known to be past this fence.
    pub passed: u64,
}

impl Link {
    pub fn start(wanted: Option<&str>, cancel: &AtomicBool) -> Result<Link> {
        let program = WORKER_PROGRAM.get().ok_or_else(|| Error::Io("no program is set as the device worker".into()))?;
        let toolchain = Toolchain::find()?;
        let ((side, their_side), (files, their_files)) = (socket_pair()?, socket_pair()?);
        let (channel, [memory, bell]) = Channel::create()?;
        let mut job = {
            let mut command = std::process::Command::new(program);
            command.arg0("syclab").arg("worker").stdin(their_side).stdout(Stdio::piped()).stderr(Stdio::piped());
            command.env("SYCLAB_TOOLCHAIN", toolchain.root()).envs(toolchain.environment());
            Job::spawn(&mut command).map_err(|error| Error::Io(format!("cannot start the device worker: {error}")))?
        };
        let output = Arc::new(Mutex::new(Capture::of(&mut job.child)?));
        keep_draining(output.clone())?;
        let process = Arc::new(Process { job: Mutex::new(job), side, output, death: Default::default() });
        send_descriptors(&process.side, side::HELLO, &[memory.as_fd(), bell.as_fd(), their_files.as_fd()])
            .map_err(|_| process.death())?;
        drop(bell);
        let mut link = Link { process, device: Arc::default(), channel, files, awaited: None, passed: 0 };
        link.send(&Command::Open { wanted: wanted.map(String::from) })?;
        while !link.reply_within(GLANCE)? {
            if cancel.load(Ordering::Relaxed) {
                return Err(Error::Cancelled);
            }
        }
        link.device = Arc::new(link.receive()?);
        link.channel.patience = protocol::patience(&link.device);
        Ok(link)
    }

    pub fn send(&mut self, command: &Command) -> Result<()> {
        self.process.death.get().map_or(Ok(()), |death| Err(death.clone()))?;
        protocol::send(&mut self.channel, command).map_err(|_| self.process.death())
    }

    pub fn ask<T: DeserializeOwned>(&mut self, command: &Command) -> Result<T> {
        self.ask_with_file(command, None)
    }

    pub fn ask_with_file<T: DeserializeOwned>(&mut self, command: &Command, file: Option<&File>) -> Result<T> {
        self.settle()?;
        if let Some(file) = file {
            send_descriptors(&self.files, 0, &[file.as_fd()]).map_err(|_| self.process.death())?;
        }
        self.send(command)?;
        self.receive()
    }

    pub fn read(&mut self, span: Span, into: &mut [u8]) -> Result<()> {
        self.ask::<()>(&Command::Read(span))?;
        self.channel.read_exact(into).map_err(|_| self.process.death())
    }

    pub fn write(&mut self, span: Span, from: &[u8]) -> Result<()> {
        self.send(&Command::Write(span))?;
        self.channel.write_all(from).map_err(|_| self.process.death())
    }

    pub fn wait_for(&mut self, fence: u64, timeout: Duration) -> Result<bool> {
        while self.passed < fence {
            if self.awaited.is_none() {
                self.send(&Command::Await(Some(fence)))?;
                self.awaited = Some(fence);
            }
            if !self.reply_within(timeout)? {
                return Ok(false);
            }
            self.settle()?;
        }
        Ok(true)
    }

    /// Reads the reply that an earlier wait gave up on.
    fn settle(&mut self) -> Result<()> {
        let Some(fence) = self.awaited.take() else { return Ok(()) };
        self.passed = fence;
        self.receive()
    }

    fn reply_within(&mut self, timeout: Duration) -> Result<bool> {
        self.channel.readable(Some(timeout)).map_err(|_| self.process.death())
    }

    fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        protocol::receive(&mut self.channel).map_err(|_| self.process.death())?
    }
}

impl Process {
    pub fn id(&self) -> u32 {
        lock(&self.job).child.id()
    }

    pub fn check_alive(&self) -> Result<()> {
        let ended = lock(&self.job).has_ended();
        if ended { Err(self.death()) } else { Ok(()) }
    }

    /// Kills the worker if it still runs, and tells how it ended.
    pub fn death(&self) -> Error {
        let tell = || {
            let status = lock(&self.job).kill();
            if status.code() != Some(DEVICE_FAULT_STATUS) {
                return Error::WorkerDied(describe(status));
            }
            let mut output = lock(&self.output);
            output.drain();
            let errors = take_text(&mut output.text[1]);
            let (before, cause) = errors.trim_end().rsplit_once('\n').unwrap_or(("", errors.trim_end()));
            output.text[1] = before.into();
            Error::WorkerDied(format!("stopped at a GPU fault: {cause}"))
        };
        self.death.get_or_init(tell).clone()
    }

    pub fn raise_stop(&self) {
        // A dead worker has stopped.
        send_descriptors(&self.side, side::STOP, &[]).ok();
    }

    pub fn take_output(&self) -> (String, String) {
        let mut output = lock(&self.output);
        output.drain();
        output.text.each_mut().map(take_text).into()
    }

    pub fn load(&self, request: &Load, image: &[u8], cancel: &AtomicBool) -> Result<Vec<RoutineInfo>> {
        let (mut stream, theirs) = UnixStream::pair()?;
        let sent = send_descriptors(&self.side, side::LOAD, &[theirs.as_fd()]);
        drop(theirs);
        sent.and_then(|()| protocol::send(&mut stream, request))
            .and_then(|()| stream.write_all(image))
            .map_err(|_| self.death())?;
        while !wait_readable([&stream], Some(GLANCE)) {
            if cancel.load(Ordering::Relaxed) {
                return Err(Error::Cancelled);
            }
        }
        protocol::receive(&mut stream).map_err(|_| self.death())?
    }
}

/// Empties the worker's pipes until they close, so that it never blocks on a print.
fn keep_draining(output: Arc<Mutex<Capture>>) -> io::Result<()> {
    let pipes = lock(&output).pipes.iter().flatten().map(File::try_clone).collect::<io::Result<Vec<_>>>()?;
    let drain = move || {
        loop {
            let open = lock(&output).pipes.each_ref().map(Option::is_some);
            if open == [false; 2] {
                return;
            }
            wait_readable(pipes.iter().zip(open).filter_map(|(pipe, open)| open.then_some(pipe)), None);
            lock(&output).drain();
        }
    };
    std::thread::Builder::new().name("worker output".into()).spawn(drain).map(drop)
}

/// Names the program whose `worker` command is `worker_main`. No queue opens without it.
pub fn set_worker_program(program: &str) {
    WORKER_PROGRAM.get_or_init(|| program.into());
}
