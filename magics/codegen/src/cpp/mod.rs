//! C++ text: the header that every routine starts with, scalar expressions, and a writer for whole routines.

mod division;
pub mod extreme;
mod scalar;
mod vector;
mod writer;

pub use scalar::{bare, binary, butterfly, cast, literal, type_name, unary};
pub use vector::{Lanes, Pointers, Stored, VECTORS, Vectors, is_shuffled, position};
pub use writer::{Leaves, Writer};

/// NumPy's operations on one element, in standard SYCL.
pub const OPERATIONS: &str = include_str!("operations.hpp");

/// The few SYCL names that routines use, and then `OPERATIONS`. It includes nothing unless `SYCLAB_FULL_SYCL` is defined.
pub const HEADER: &str = concat!(include_str!("slim_sycl.hpp"), include_str!("operations.hpp"));
