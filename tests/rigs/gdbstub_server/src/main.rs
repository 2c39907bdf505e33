//! gdbstub, the library that probe-rs's GDB server is made of, with QEMU's RV32 cores as its target.
//!
//! Usage: gdbstub_server SOCKET QEMU_SOCKET CORES
//!
//! Like probe-rs it offers each core as a thread, changes nothing at a detach, and ends at the
//! library's first error. It prints how the session ended, and in which state the target was.
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use gdbstub::arch::{Arch, Registers};
use gdbstub::common::{Signal, Tid};
use gdbstub::conn::ConnectionExt;
use gdbstub::stub::state_machine::GdbStubStateMachine as State;
use gdbstub::stub::{GdbStub, MultiThreadStopReason};
use gdbstub::target::ext::base::multithread::{
    MultiThreadBase, MultiThreadResume, MultiThreadResumeOps,
};
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::{Target, TargetError, TargetResult};

#[derive(Clone, Debug, Default, PartialEq)]
struct RegisterBytes(Vec<u8>);

impl Registers for RegisterBytes {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        u32::from_le_bytes(self.0[128..132].try_into().unwrap())
    }

    fn gdb_serialize(&self, mut write: impl FnMut(Option<u8>)) {
        self.0.iter().for_each(|byte| write(Some(*byte)));
    }

    fn gdb_deserialize(&mut self, _: &[u8]) -> Result<(), ()> {
        Err(())
    }
}

enum Rv32 {}

impl Arch for Rv32 {
    type Usize = u32;
    type Registers = RegisterBytes;
    type BreakpointKind = usize;
    type RegId = ();
}

struct Qemu {
    socket: UnixStream,
    cores: usize,
    runs: bool,
}

impl Qemu {
    fn send(&mut self, payload: &str) {
        let sum = payload.bytes().fold(0, u8::wrapping_add);
        let packet = format!("${payload}#{sum:02x}");
        self.socket.write_all(packet.as_bytes()).unwrap();
    }

    fn receive(&mut self) -> String {
        let mut bytes = Read::by_ref(&mut self.socket).bytes().map(Result::unwrap);
        bytes.find(|byte| *byte == b'$');
        let payload: Vec<u8> = bytes.by_ref().take_while(|byte| *byte != b'#').collect();
        bytes.nth(1);
        self.socket.write_all(b"+").unwrap();
        String::from_utf8(payload).unwrap()
    }

    fn ask(&mut self, payload: &str) -> Option<Vec<u8>> {
        self.send(payload);
        let hex = self.receive();
        let byte_at = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
        (0..hex.len()).step_by(2).map(byte_at).collect()
    }

    fn halt(&mut self) {
        if std::mem::take(&mut self.runs) {
            self.socket.write_all(b"\x03").unwrap();
            self.receive();
        }
    }
}

impl Target for Qemu {
    type Arch = Rv32;
    type Error = &'static str;

    fn base_ops(&mut self) -> BaseOps<'_, Rv32, Self::Error> {
        BaseOps::MultiThread(self)
    }

    fn guard_rail_implicit_sw_breakpoints(&self) -> bool {
        true
    }
}

impl MultiThreadBase for Qemu {
    fn read_registers(&mut self, to: &mut RegisterBytes, core: Tid) -> TargetResult<(), Self> {
        self.ask(&format!("Hg{core:x}"));
        to.0 = self.ask("g").ok_or(TargetError::NonFatal)?;
        Ok(())
    }

    fn write_registers(&mut self, _: &RegisterBytes, _: Tid) -> TargetResult<(), Self> {
        Err(TargetError::Fatal("the client wrote registers"))
    }

    fn read_addrs(&mut self, start: u32, to: &mut [u8], _: Tid) -> TargetResult<usize, Self> {
        let bytes = self.ask(&format!("m{start:x},{:x}", to.len()));
        to.copy_from_slice(&bytes.ok_or(TargetError::NonFatal)?);
        Ok(to.len())
    }

    fn write_addrs(&mut self, _: u32, _: &[u8], _: Tid) -> TargetResult<(), Self> {
        Err(TargetError::Fatal("the client wrote memory"))
    }

    fn list_active_threads(&mut self, add: &mut dyn FnMut(Tid)) -> Result<(), Self::Error> {
        (1..=self.cores).filter_map(Tid::new).for_each(add);
        Ok(())
    }

    fn support_resume(&mut self) -> Option<MultiThreadResumeOps<'_, Self>> {
        Some(self)
    }
}

impl MultiThreadResume for Qemu {
    fn resume(&mut self) -> Result<(), Self::Error> {
        self.send("c");
        self.runs = true;
        Ok(())
    }

    fn clear_resume_actions(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    fn set_resume_action_continue(&mut self, _: Tid, _: Option<Signal>) -> Result<(), Self::Error> {
        Ok(())
    }
}

fn serve(client: UnixStream, qemu: &mut Qemu) -> Result<(), Box<dyn std::error::Error>> {
    let mut state = GdbStub::new(client).run_state_machine(qemu)?;
    loop {
        state = match state {
            State::Idle(mut idle) => {
                let byte = ConnectionExt::read(idle.borrow_conn())?;
                idle.incoming_data(qemu, byte)?
            }
            State::Running(mut running) => {
                let byte = ConnectionExt::read(running.borrow_conn())?;
                running.incoming_data(qemu, byte)?
            }
            State::CtrlCInterrupt(interrupted) => {
                qemu.halt();
                let reason = MultiThreadStopReason::Signal(Signal::SIGINT);
                interrupted.interrupt_handled(qemu, Some(reason))?
            }
            State::Disconnected(_) => return Ok(()),
        }
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let mut qemu = Qemu {
        socket: UnixStream::connect(&arguments[2]).unwrap(),
        cores: arguments[3].parse().unwrap(),
        runs: false,
    };
    qemu.receive(); // connecting has halted it
    let (client, _) = UnixListener::bind(&arguments[1]).unwrap().accept().unwrap();
    match serve(client, &mut qemu) {
        Ok(()) => println!("detached, {}", if qemu.runs { "running" } else { "halted" }),
        Err(error) => println!("failed: {error}"),
    }
}
