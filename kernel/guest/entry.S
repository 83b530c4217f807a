// The ways out of kernel code: the trap, and the hooks that the compiler calls.

#include "kernel/guest/traps.h"

.macro FUNCTION name
  .section .text.\name, "ax"
  .globl \name
  .type \name, @function
\name:
.endm

// long cq_trap(long trap, long a, long b, long c, long d) leaves a Frame, as in
// kernel/run/cpu.h, on the thread's stack.
FUNCTION cq_trap
  xor %r9d, %r9d
// The same, with one more argument.
  .globl cq_store
cq_store:
  .irp register, rbp, rbx, r12, r13, r14, r15, r9, r8, rcx, rdx, rsi, rdi
  push %\register
  .endr
  mov %rsp, %rax
  mov CQ_GATE, %rsp
  jmp *CQ_GATE + 8

// Where every thread begins: calls %rbx with the argument %r12.
FUNCTION cq_enter
  mov %r12, %rdi
  call *%rbx
  mov %rax, %rsi
  mov $CQ_TRAP_EXIT, %edi
  call cq_trap

// Each function calls this first. Clearing its frame keeps what earlier calls
// left there out of the state.
FUNCTION __fentry__
  mov (%rsp), %r11
  shr $4, %r11
  movzwl CQ_FRAME_SIZES - CQ_CODE / 8(, %r11, 2), %r11d
  not %r11
1:
  movq $0, (%rsp, %r11, 8)
  inc %r11
  jnz 1b
  ret

// cq_track(address, bytes, what it does) is for an access that is not checked.
// A store to bits that may be unset always traps.
FUNCTION cq_track
  cmpb $0, CQ_TRACKING
  jne 1f
  test $CQ_WRITES | CQ_FREES, %dl
  jz 2f
  cmp $8, %rsi
  ja 1f
  lea -CQ_DATA(%rdi), %rax
  cmp $CQ_HEAPS_END - CQ_DATA - 8, %rax
  ja 2f
  cmpq $0, CQ_UNSET_OFFSET(%rdi)
  jne 1f
2:
  ret
1:
  mov %rdx, %rcx
  mov %rsi, %rdx
  mov %rdi, %rsi
  mov $CQ_TRAP_ACCESS, %edi
  mov $CQ_AT_UNCHECKED, %r8d
  jmp cq_trap

// cq_barrier(what it orders)
FUNCTION cq_barrier
  cmpb $0, CQ_REORDERS
  jne 1f
  ret
1:
  mov %edi, %esi
  mov $CQ_TRAP_BARRIER, %edi
  .irp register, edx, ecx, r8d
  xor %\register, %\register
  .endr
  jmp cq_trap

// cq_wrote(how, its node) follows a copy or an atomic of the tree's.
FUNCTION cq_wrote
  cmpb $0, CQ_REORDERS
  jne 1f
  ret
1:
  mov %rsi, %rdx
  mov %rdi, %rsi
  mov $CQ_TRAP_WROTE, %edi
  jmp cq_trap

// The tree's code calls this where it uses an unset bit. It keeps all registers.
FUNCTION cq_uses_unset
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  push %\register
  .endr
  mov $CQ_TRAP_USES_UNSET, %edi
  mov 9 * 8(%rsp), %rsi
  call cq_trap
  .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
  pop %\register
  .endr
  ret

// The tree's code calls this at the top of each loop.
FUNCTION cq_loop
  decq CQ_LOOPS_LEFT
  jz 1f
  ret
1:
  mov $CQ_TRAP_POINT, %edi
  mov $spins, %esi
  xor %edx, %edx
  mov $1, %ecx
  xor %r8d, %r8d
  jmp cq_trap

.section .rodata.spins, "a"
spins:
  .asciz "spins"

// cq_fill(to, value, bytes) and cq_move(to, from, bytes). Their callers report
// the accesses.
FUNCTION cq_fill
  mov %rdx, %rcx
  mov %esi, %eax
  rep stosb
  ret

FUNCTION cq_move
  mov %rdx, %rcx
  mov %rdi, %rax
  sub %rsi, %rax
  cmp %rdx, %rax
  jb 1f
  rep movsb
  ret
1:
  movb -1(%rsi, %rcx), %al
  movb %al, -1(%rdi, %rcx)
  loop 1b
  ret

// The body of each CQ_IGNORE().
FUNCTION cq_return_zero
  xor %eax, %eax
  ret

// The kernel calls these from assembly, and expects no other register to change.
FUNCTION __sw_hweight32
  popcnt %edi, %eax
  ret

FUNCTION __sw_hweight64
  popcnt %rdi, %rax
  ret

// How many reorderings this run has had. A step that does not depend on that
// must share no chunk with it.
.section .cq_reorderings, "aw"
  .balign 64
  .globl cq_reorderings
cq_reorderings:
  .zero 64

.section .note.GNU-stack, "", @progbits
