//! The toolchain, the cache, devices and the worker process.
//!
//! A `Compiler` turns SYCL text into an `Image`. A `Queue` owns a worker process on one device, loads images
//! into it and sends it commands, which run in order. Nothing here knows of stencils.

mod cache;
mod channel;
mod compiler;
mod device;
mod error;
mod launch;
mod memory;
mod process;
mod protocol;
mod queue;
mod toolchain;
mod worker;

pub use cache::cache_folder;
pub use compiler::{Compiler, HostBuild, Image, Math, Options};
pub use device::{Device, DeviceKind, Target, select};
pub use error::{Error, Result, human_bytes};
pub use launch::{Arg, NdRange, RoutineInfo};
pub use process::Job;
pub use protocol::Usm;
pub use queue::{Buffer, Fence, Opening, Queue, Routine, set_worker_program};
pub use toolchain::{Toolchain, data_folders};
pub use worker::worker_main;
