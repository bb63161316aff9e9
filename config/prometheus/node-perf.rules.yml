# Optional: the names of node_exporter's perf collector, so that dashboards built on it keep working.
# A rule gives series once its event is counted, with aggregate = cpu. Unlike node_exporter's, these
# counts are scaled. As there, "hits" are all accesses.
groups:
  - name: pmu-exporter-node-perf
    interval: 15s # these are counters, so rate() needs them as often as a scrape
    rules:
      - record: node_perf_cpucycles_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="cycles"})
      - record: node_perf_ref_cpucycles_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="ref-cycles"})
      - record: node_perf_instructions_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="instructions"})
      - record: node_perf_branch_instructions_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="branches"})
      - record: node_perf_branch_misses_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="branch-misses"})
      - record: node_perf_cache_refs_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="cache-references"})
      - record: node_perf_cache_misses_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="cache-misses"})
      - record: node_perf_stalled_cycles_backend_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="stalled-cycles-backend"})
      - record: node_perf_stalled_cycles_frontend_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="stalled-cycles-frontend"})
      - record: node_perf_page_faults_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="page-faults"})
      - record: node_perf_minor_faults_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="minor-faults"})
      - record: node_perf_major_faults_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="major-faults"})
      - record: node_perf_context_switches_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="context-switches"})
      - record: node_perf_cpu_migrations_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="cpu-migrations"})
      - record: node_perf_cache_l1d_read_hits_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="L1-dcache-loads"})
      - record: node_perf_cache_l1d_read_misses_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="L1-dcache-load-misses"})
      - record: node_perf_cache_l1d_write_hits_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="L1-dcache-stores"})
      - record: node_perf_cache_l1_instr_read_misses_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="L1-icache-load-misses"})
      - record: node_perf_cache_tlb_instr_read_hits_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="iTLB-loads"})
      - record: node_perf_cache_tlb_instr_read_misses_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="iTLB-load-misses"})
      - record: node_perf_cache_bpu_read_hits_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="branch-loads"})
      - record: node_perf_cache_bpu_read_misses_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="branch-load-misses"})
      - record: node_perf_cache_tlb_data_read_hits_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="dTLB-loads"})
      - record: node_perf_cache_tlb_data_read_misses_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="dTLB-load-misses"})
      - record: node_perf_cache_tlb_data_write_hits_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="dTLB-stores"})
      - record: node_perf_cache_tlb_data_write_misses_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="dTLB-store-misses"})
      - record: node_perf_cache_ll_read_hits_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="LLC-loads"})
      - record: node_perf_cache_ll_read_misses_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="LLC-load-misses"})
      - record: node_perf_cache_ll_write_hits_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="LLC-stores"})
      - record: node_perf_cache_ll_write_misses_total
        expr: sum without (event, pmu) (pmu_cpu_events_total{event="LLC-store-misses"})
