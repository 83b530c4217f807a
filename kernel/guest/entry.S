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
  .irp register, rbp, rbx, r12, r13, r14, r15, r8, rcx, rdx, rsi, rdi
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

.macro ACCESS name, bytes, writes, level
FUNCTION \name
  mov %rdi, %rsi
  mov $CQ_TRAP_ACCESS, %edi
  mov $\bytes, %edx
  mov $\writes, %ecx
  mov $\level, %r8d
  jmp cq_trap
.endm

.irp bytes, 1, 2, 4, 8, 16
  ACCESS __tsan_read\bytes, \bytes, 0, CQ_AT_ACCESSES
  ACCESS __tsan_write\bytes, \bytes, 1, CQ_AT_ACCESSES
  ACCESS __tsan_unaligned_read\bytes, \bytes, 0, CQ_AT_ACCESSES
  ACCESS __tsan_unaligned_write\bytes, \bytes, 1, CQ_AT_ACCESSES
  ACCESS __tsan_volatile_read\bytes, \bytes, 0, CQ_AT_ATOMICS
  ACCESS __tsan_volatile_write\bytes, \bytes, 1, CQ_AT_ATOMICS
  ACCESS __tsan_unaligned_volatile_read\bytes, \bytes, 0, CQ_AT_ATOMICS
  ACCESS __tsan_unaligned_volatile_write\bytes, \bytes, 1, CQ_AT_ATOMICS
.endr

// (address, bytes, writes, level), from kernel/compile/odd_accesses.cc.
FUNCTION cq_odd_access
  mov %rcx, %r8
  mov %rdx, %rcx
  mov %rsi, %rdx
  mov %rdi, %rsi
  mov $CQ_TRAP_ACCESS, %edi
  jmp cq_trap

// For what a harness ignores.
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

.section .note.GNU-stack, "", @progbits
