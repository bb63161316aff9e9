/* Compiled into QEMU. It passes the guest's accesses to the model, which is the shared library
 * named by PMU_MODEL, for the machine described in the file named by PMU_MACHINE. */
#include "qemu/osdep.h"

#include "cpu.h"
#include "exec/exec-all.h"
#include "hw/pci/pci.h"
#include "hw/pci/pcie.h"
#include "hw/qdev-properties.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"

#include "model.h"
#include "pmu_hooks.h"

#include <dlfcn.h>

static const struct pmu_model *model;

/* QEMU aborts on a clock reading in the middle of a block of code, unless told that it is I/O. */
static int64_t now(void)
{
    uint32_t could = current_cpu->can_do_io;
    current_cpu->can_do_io = 1;
    int64_t time = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    current_cpu->can_do_io = could;
    return time;
}

/* The CPU's number in Linux, which skips the threads that a hybrid's small cores lack. */
static int number_of(CPUX86State *env)
{
    int number = 0;
    for (CPUState *cpu = first_cpu; cpu != env_cpu(env); cpu = CPU_NEXT(cpu))
        number++;
    return number;
}

static void answer(CPUX86State *env, uint64_t value)
{
    env->regs[R_EAX] = (uint32_t)value;
    env->regs[R_EDX] = value >> 32;
}

void pmu_hook_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf)
{
    static const int order[] = {R_EAX, R_EBX, R_ECX, R_EDX};
    uint32_t registers[4];
    for (int i = 0; i < 4; i++)
        registers[i] = env->regs[order[i]];
    bool waits = model->cpuid(number_of(env), now(), leaf, subleaf, registers);
    for (int i = 0; i < 4; i++)
        env->regs[order[i]] = registers[i];
    if (waits) {
        CPUState *cpu = env_cpu(env);
        env->eip += 2; /* the length of CPUID */
        cpu->halted = 1;
        cpu->exception_index = EXCP_HLT;
        cpu_loop_exit(cpu);
    }
}

bool pmu_hook_rdmsr(CPUX86State *env)
{
    uint64_t value;
    if (!model->read_msr(number_of(env), now(), env->regs[R_ECX], &value))
        return false;
    answer(env, value);
    return true;
}

bool pmu_hook_wrmsr(CPUX86State *env)
{
    uint64_t value = (uint64_t)env->regs[R_EDX] << 32 | (uint32_t)env->regs[R_EAX];
    return model->write_msr(number_of(env), now(), env->regs[R_ECX], value);
}

void pmu_hook_rdpmc(CPUX86State *env)
{
    answer(env, model->read_pmc(number_of(env), now(), env->regs[R_ECX]));
}

void pmu_hook_halt(CPUX86State *env)
{
    model->halt(number_of(env), now());
}

void pmu_hook_resume(CPUX86State *env)
{
    if (!model->resume(number_of(env), now()))
        return;
    qemu_mutex_lock_iothread();
    env_cpu(env)->can_do_io = 1;
    apic_deliver_overflow(env_archcpu(env)->apic_state);
    qemu_mutex_unlock_iothread();
}

/* The PCI device through which Intel's driver discovers a package's uncore units. */
struct discovery {
    PCIDevice pci;
    MemoryRegion memory;
    uint8_t package;
};

static uint64_t discovery_read(void *opaque, hwaddr offset, unsigned size)
{
    struct discovery *device = opaque;
    return model->read_memory(device->package, now(), pci_get_bar_addr(&device->pci, 0), offset);
}

static void discovery_write(void *opaque, hwaddr offset, uint64_t value, unsigned size)
{
    struct discovery *device = opaque;
    model->write_memory(device->package, now(), offset, value);
}

static void discovery_realize(PCIDevice *pci, Error **error)
{
    static const MemoryRegionOps operations = {.read = discovery_read,
                                               .write = discovery_write,
                                               .valid.max_access_size = 8,
                                               .impl.max_access_size = 8};
    enum { VENDOR_CAPABILITY = 0x23, ENTRY_TYPE_OFFSET = 8, ENTRY_PMON = 1 };
    struct discovery *device = (struct discovery *)pci;
    memory_region_init_io(&device->memory, OBJECT(pci), &operations, device, "pmon", 512 * 1024);
    pci_register_bar(pci, 0, PCI_BASE_ADDRESS_SPACE_MEMORY, &device->memory);
    pcie_endpoint_cap_init(pci, 0x40);
    pcie_add_capability(pci, VENDOR_CAPABILITY, 1, PCI_CONFIG_SPACE_SIZE, 16);
    pci_set_long(pci->config + PCI_CONFIG_SPACE_SIZE + ENTRY_TYPE_OFFSET, ENTRY_PMON);
}

static void discovery_class_init(ObjectClass *class, void *data)
{
    static Property properties[] = {DEFINE_PROP_UINT8("package", struct discovery, package, 0),
                                    DEFINE_PROP_END_OF_LIST()};
    PCIDeviceClass *pci = PCI_DEVICE_CLASS(class);
    pci->realize = discovery_realize;
    pci->vendor_id = PCI_VENDOR_ID_INTEL;
    pci->device_id = 0x09a7;
    pci->class_id = PCI_CLASS_SYSTEM_OTHER;
    device_class_set_props(DEVICE_CLASS(class), properties);
}

static void load_model(void)
{
    static InterfaceInfo interfaces[] = {{INTERFACE_PCIE_DEVICE}, {0}};
    static const TypeInfo discovery = {.name = "uncore-discovery",
                                       .parent = TYPE_PCI_DEVICE,
                                       .instance_size = sizeof(struct discovery),
                                       .class_init = discovery_class_init,
                                       .interfaces = interfaces};
    type_register_static(&discovery);
    model = dlsym(dlopen(getenv("PMU_MODEL"), RTLD_NOW), "pmu_model");
    g_assert(model);
    model->describe(getenv("PMU_MACHINE"));
}

type_init(load_model)
