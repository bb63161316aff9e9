/* What QEMU's own code calls. tests/x86/emulator.py says where. */
#pragma once

void pmu_hook_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf);
bool pmu_hook_rdmsr(CPUX86State *env);
bool pmu_hook_wrmsr(CPUX86State *env);
void pmu_hook_rdpmc(CPUX86State *env);
void pmu_hook_halt(CPUX86State *env);
void pmu_hook_resume(CPUX86State *env);

/* Added to QEMU's APIC. */
void apic_deliver_overflow(DeviceState *apic);
