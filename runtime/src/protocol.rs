//! What the kernel and its worker say to each other. Both are the same executable, so there are no versions.
//!
//! Commands go in order on the `Channel`. Those that name a reply get one, a `Result` that also carries the first
//! failure of the commands before it. Whatever must not wait its turn goes on the side socket, the worker's stdin.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Device, NdRange};

/// From 1.
pub(crate) type BufferId = u64;
pub(crate) type ModuleId = u64;

/// The exit status of a worker that leaves because its device is unusable. Its last line of stderr says why.
pub(crate) const DEVICE_FAULT_STATUS: i32 = 86;

/// The tags of side messages.
pub(crate) mod side {
    /// Comes first, with the channel's two descriptors and the socket on which files are passed.
    pub const HELLO: u8 = 0;
    /// With a socket of its own, which carries a `Load` and its reply.
    pub const LOAD: u8 = 1;
    pub const STOP: u8 = 2;
}

/// The kind of unified shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Usm {
    #[default]
    Device,
    Shared,
    Host,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Command {
    /// Comes first. Replies with the `Device`.
    Open {
        wanted: Option<String>,
    },
    /// Replies with every `Device`.
    ListDevices,
    /// If `checked`, replies with the bytes that are still free.
    Allocate {
        buffer: BufferId,
        bytes: u64,
        usm: Usm,
        zeroed: bool,
        checked: bool,
    },
    Free(BufferId),
    Fill {
        span: Span,
        pattern: Vec<u8>,
    },
    Copy {
        from: Span,
        to: Span,
    },
    /// Replies, and then sends the bytes.
    Read(Span),
    /// The bytes follow.
    Write(Span),
    /// Takes a descriptor from the file socket, and replies.
    ReadToFile {
        span: Span,
        position: u64,
    },
    WriteFromFile {
        span: Span,
        position: u64,
    },
    Launch {
        module: ModuleId,
        entry: usize,
        range: NdRange,
        args: Vec<Operand>,
    },
    Unload(ModuleId),
    /// Takes a shared library from the file socket, calls its `syclab_cell`, waits and replies.
    CallHost {
        args: Vec<Operand>,
    },
    /// Marks this point of the queue with a number higher than any before.
    Fence(u64),
    /// Replies when the device has passed the fence, or with no fence when it has finished.
    Await(Option<u64>),
    /// Lowers the stop flag, if it was raised this many times.
    Resume {
        stops: u64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Span {
    pub buffer: BufferId,
    pub range: Range<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Operand {
    Buffer(BufferId),
    Scalar { bits: u64, bytes: u8 },
    Local(u32),
    StopFlag,
}

/// Followed by the image. The reply is a `RoutineInfo` for each entry.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Load {
    pub module: ModuleId,
    pub entries: Vec<String>,
    pub exact: bool,
    pub image_bytes: usize,
}

pub(crate) fn send(stream: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = Vec::with_capacity(256);
    frame.extend([0; 4]);
    postcard::to_extend(message, &mut frame).map_err(io::Error::other)?;
    let length = frame.len() as u32 - 4;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    stream.write_all(&frame)
}

pub(crate) fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_le_bytes(length) as usize];
    stream.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}

/// How long either side spins for the other before it sleeps. On a CPU device that takes a core from the routines.
pub(crate) fn patience(device: &Device) -> Duration {
    Duration::from_micros(if device.is_gpu() { 500 } else { 50 })
}
