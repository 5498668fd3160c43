//! The runtime's queue on a real device: the one that `SYCLAB_TEST_DEVICE` names, or the CPU.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use syclab_runtime::{Arg, Buffer, Compiler, Error, NdRange, Options, Queue, Routine, Usm};

static NEVER: AtomicBool = AtomicBool::new(false);

const ROUTINES: &str = r#"
#define KERNEL extern "C" [[__sycl_detail__::add_ir_attributes_function("sycl-nd-range-kernel", 1)]] __attribute__((sycl_device))
KERNEL void add(long* to, unsigned char a, int b, float c, double d) { *to += a + b + long(c) + long(d); }
KERNEL void spin(const volatile unsigned* stop) { while (!*stop) {} }
"#;

fn open() -> (Queue, [Routine; 2]) {
    syclab_runtime::set_worker_program(env!("CARGO_BIN_EXE_syclab"));
    let compiler = Compiler::new();
    let queue = Queue::open(&compiler, Some(&std::env::var("SYCLAB_TEST_DEVICE").unwrap_or("cpu".into()))).unwrap();
    let image = compiler.compile(ROUTINES, Options { target: queue.device().target, ..Options::default() }, &NEVER);
    let routines = queue.load(&image.unwrap(), &["add", "spin"], &NEVER).unwrap();
    (queue, routines.try_into().unwrap())
}

fn contents(queue: &Queue, buffer: &Buffer) -> Vec<u8> {
    let mut bytes = vec![0; buffer.bytes() as usize];
    queue.read(buffer, 0, &mut bytes).unwrap();
    bytes
}

fn add_ten(queue: &Queue, add: &Routine, to: &Buffer) -> Result<(), Error> {
    let args = [Arg::Buffer(to), Arg::U8(200), Arg::I32(-197), Arg::F32(3.5), Arg::F64(4.5)];
    queue.launch(add, NdRange::new(&[1], &[1]), &args)
}

#[test]
fn bytes_go_in_and_out_by_every_route_for_each_kind_of_usm() {
    let (queue, _) = open();
    let pattern: Vec<u8> = (0..251).collect();
    for (usm, length) in [(Usm::Device, 9_000_008), (Usm::Shared, 4104), (Usm::Host, 300_000)] {
        let mut expected = pattern.repeat(length / 251 + 1)[..length].to_vec();
        let (buffer, end) = (queue.alloc(length as u64, usm).unwrap(), length as u64);
        queue.write(&buffer, 0, &expected).unwrap();
        for width in [1, 2, 4, 8] {
            queue.fill(&buffer, 64 * width as u64..64 * width as u64 + 40, &pattern[1..=width]).unwrap();
            expected[64 * width..][..40].copy_from_slice(&pattern[1..=width].repeat(40 / width));
        }
        queue.copy(&buffer, 1..end / 2, &buffer, end / 2).unwrap();
        expected.copy_within(1..length / 2, length / 2);
        let (file, other) = (tempfile::tempfile().unwrap(), queue.alloc(end, Usm::Device).unwrap());
        queue.read_to_file(&buffer, 0..end, &file, 128).unwrap();
        queue.write_from_file(&other, 0..end, &file, 128).unwrap();
        assert!(contents(&queue, &other) == expected, "{usm:?}");
        assert!(matches!(queue.write_from_file(&other, 0..end, &file, 129), Err(Error::Io(_))));
    }
}

#[test]
fn zeroed_memory_is_zero_whether_fresh_or_used_again() {
    let (queue, _) = open();
    for length in [0, 1, 5000, 3_000_001].repeat(2) {
        let buffer = queue.alloc_zeroed(length, Usm::Device).unwrap();
        assert!(contents(&queue, &buffer) == vec![0; length as usize]);
        queue.fill(&buffer, 0..length, &[7]).unwrap();
    }
}

#[test]
fn a_fence_waits_for_a_routine_that_polls_the_stop_flag() {
    let (queue, [_, spin]) = open();
    for _ in 0..2 {
        queue.launch(&spin, NdRange::new(&[1], &[1]), &[Arg::StopFlag]).unwrap();
        let fence = queue.fence().unwrap();
        assert!(!queue.wait_for(fence, Duration::from_millis(50)).unwrap());
        queue.set_stop(true);
        assert!(queue.wait_for(fence, Duration::from_secs(120)).unwrap());
        queue.set_stop(false);
    }
}

#[test]
fn a_checkpoint_copies_only_what_has_changed_and_outlives_the_worker() {
    let (queue, [add, _]) = open();
    let [counter, still] = [8, 1000].map(|bytes| queue.alloc_zeroed(bytes, Usm::Device).unwrap());
    assert_eq!(queue.checkpoint(&NEVER), Ok(1008));
    add_ten(&queue, &add, &counter).unwrap();
    assert_eq!(queue.checkpoint(&NEVER), Ok(8));
    assert_eq!(queue.checkpoint(&NEVER), Ok(0));

    add_ten(&queue, &add, &counter).unwrap();
    queue.roll_back().unwrap();
    add_ten(&queue, &add, &counter).unwrap();
    assert_eq!(contents(&queue, &counter), 20i64.to_le_bytes());

    queue.kill();
    assert!(matches!(queue.wait(), Err(Error::WorkerDied(_))));
    queue.restart().unwrap();
    assert!(counter.is_lost() && !still.is_lost());
    assert_eq!(add_ten(&queue, &add, &counter), Err(Error::Lost));
}

#[test]
fn what_the_device_cannot_take_is_refused_and_the_queue_goes_on() {
    let (queue, [add, _]) = open();
    for bytes in [1 << 50, u64::MAX] {
        assert!(matches!(queue.alloc(bytes, Usm::Device), Err(Error::OutOfMemory { .. })));
    }
    let too_many = queue.launch(&add, NdRange::new(&[1], &[1]), &[Arg::I64(0); 5000]).unwrap_err();
    assert!(too_many.to_string().contains("max_parameter_size"), "{too_many}");
    queue.wait().unwrap();
}
