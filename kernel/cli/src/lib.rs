//! The `syclab` command: takes the arguments, and hands over to the front end that they name.

mod disk;
mod doctor;
mod kernel;
mod kernelspec;
mod lab;
mod repl;
mod run;
mod script;
mod terminal;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::{Parser, Subcommand};
use syclab_engine::{Interrupt, Session};

/// Compiles NumPy stencil code to SYCL, for CPUs and GPUs. With no command, starts the terminal REPL.
#[derive(Parser)]
#[command(name = "syclab", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The device, as `%device` takes it: cpu, gpu, a number or part of a name
    #[arg(long)]
    device: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Run a notebook, or a script in which `# %%` starts a cell
    Run(run::Options),
    /// Open JupyterLab on a copy of the workshop notebooks
    Lab {
        /// Where the copy lives [default: ~/syclab-notebooks]
        #[arg(long)]
        folder: Option<PathBuf>,
        /// Copy the notebooks and stop
        #[arg(long)]
        copy_only: bool,
        /// Passed on to `jupyter lab`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        jupyter_arguments: Vec<OsString>,
    },
    /// Check the toolchain, the devices and Jupyter, and say how to mend each fault
    Doctor,
    /// Register this program with Jupyter as the kernel `syclab`
    InstallKernel {
        /// Register under PREFIX/share/jupyter, not for this user alone
        #[arg(long)]
        prefix: Option<PathBuf>,
    },
    /// Serve as a Jupyter kernel. Jupyter runs this
    Kernel {
        connection_file: PathBuf,
        /// `jupyter run` and `jupyter console` append their own arguments
        #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
        ignored: Vec<OsString>,
    },
    #[command(hide = true)]
    Worker,
}

/// Runs the command that the arguments name.
pub fn main() -> ExitCode {
    let Arguments { command, device } = Arguments::parse();
    // This very program, even if its file has since been replaced.
    syclab_runtime::set_worker_program("/proc/self/exe");
    let succeed = |()| ExitCode::SUCCESS;
    let outcome = match command {
        None if std::io::stdin().is_terminal() => repl::run(device.as_deref()),
        None => run::run(&run::Options { file: run::STANDARD_INPUT.into(), device, keep_going: false, output: None }),
        Some(Command::Run(options)) => run::run(&options),
        Some(Command::Lab { folder, copy_only, jupyter_arguments }) => {
            lab::open(folder, copy_only, &jupyter_arguments).map(succeed)
        }
        Some(Command::Doctor) => Ok(doctor::run()),
        Some(Command::InstallKernel { prefix }) => kernelspec::install(prefix.as_deref())
            .map(|file| terminal::say(&format!("Registered the kernel `syclab` in {}", file.display())))
            .map(succeed),
        Some(Command::Kernel { connection_file, .. }) => kernel::serve(&connection_file).map(succeed),
        Some(Command::Worker) => syclab_runtime::worker_main(),
    };
    outcome.unwrap_or_else(|error| {
        terminal::complain(&format!("syclab: {error:#}"));
        ExitCode::from(2)
    })
}

/// A flag that SIGINT sets, where it would have ended the process.
fn interrupt_on_signal() -> Result<Interrupt> {
    let interrupt = Interrupt::default();
    signal_hook::flag::register(signal_hook::consts::SIGINT, interrupt.clone()).context("can't handle SIGINT")?;
    Ok(interrupt)
}

fn start_session(interrupt: &Interrupt, device: Option<&str>) -> Result<Session> {
    let mut session = Session::new(interrupt.clone());
    if let Some(device) = device {
        session.execute(&format!("%device {device}"), |_| {}).map_err(|error| anyhow!(error.message))?;
    }
    Ok(session)
}
