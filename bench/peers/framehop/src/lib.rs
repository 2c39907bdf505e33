// framehop behind tests/support/c/peer_unwinder.h, with one cache that lasts through all walks.
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, FrameAddress, Module, Unwinder};
use std::ops::Range;
use std::slice;

const RBP: usize = 6;
const RSP: usize = 7;

#[repr(C)]
pub struct Section {
    bytes: *const u8,
    size: usize,
    elf_addr: u64,
}

#[repr(C)]
pub struct PeerModule {
    start: u64,
    end: u64,
    load_bias: u64,
    eh_frame_hdr: Section,
    eh_frame: Section,
}

#[repr(C)]
pub struct Stack {
    registers: &'static [u64; 16],
    pc: u64,
    start: u64,
    bytes: *const u8,
    size: usize,
}

pub struct Peer {
    unwinder: UnwinderX86_64<&'static [u8]>,
    cache: CacheX86_64,
}

impl Section {
    unsafe fn data(&self) -> Option<&'static [u8]> {
        (self.size > 0).then(|| slice::from_raw_parts(self.bytes, self.size))
    }

    fn range(&self) -> Option<Range<u64>> {
        Some(self.elf_addr..self.elf_addr + self.size as u64)
    }
}

#[no_mangle]
pub unsafe extern "C" fn peer_new(modules: *const PeerModule, count: usize) -> Box<Peer> {
    let mut unwinder = UnwinderX86_64::new();
    for module in slice::from_raw_parts(modules, count) {
        let sections = ExplicitModuleSectionInfo {
            eh_frame: module.eh_frame.data(),
            eh_frame_svma: module.eh_frame.range(),
            eh_frame_hdr: module.eh_frame_hdr.data(),
            eh_frame_hdr_svma: module.eh_frame_hdr.range(),
            ..Default::default()
        };
        let code = module.start..module.end;
        unwinder.add_module(Module::new(String::new(), code, module.load_bias, sections));
    }
    let cache = CacheX86_64::new();
    Box::new(Peer { unwinder, cache })
}

#[no_mangle]
pub unsafe extern "C" fn peer_walk(
    peer: &mut Peer,
    stack: &Stack,
    frames: *mut u64,
    most: usize,
) -> usize {
    let (start, bytes, limit) = (stack.start, stack.bytes, stack.size.saturating_sub(7));
    let mut read_word = |address: u64| {
        let offset = address.wrapping_sub(start) as usize;
        if offset < limit {
            Ok(bytes.add(offset).cast::<u64>().read_unaligned())
        } else {
            Err(())
        }
    };
    let Peer { unwinder, cache } = peer;
    let mut regs = UnwindRegsX86_64::new(stack.pc, stack.registers[RSP], stack.registers[RBP]);
    let mut frame = FrameAddress::from_instruction_pointer(stack.pc);
    for count in 0..most {
        *frames.add(count) = frame.address();
        let caller = unwinder.unwind_frame(frame, &mut regs, cache, &mut read_word);
        match caller.map(|found| found.and_then(FrameAddress::from_return_address)) {
            Ok(Some(address)) => frame = address,
            _ => return count + 1,
        }
    }
    most
}
