# shellcheck shell=bash
# Bash completion for pmu-exporter. It relies on the bash-completion package.

_pmu_exporter_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_pmu_exporter() {
    # shellcheck disable=SC2034
    local cur prev words cword split
    _init_completion -s || return

    local commands="serve check list describe doctor stat" command="" i
    for ((i = 1; i < cword; i++)); do
        if [[ ${words[i]} == -- && $command == stat ]]; then
            _command_offset $((i + 1))
            return
        elif [[ -z $command && " $commands " == *" ${words[i]} "* ]]; then
            command=${words[i]}
        fi
    done

    local flags="--config.file --path.rootfs --catalog --log.level --log.format --help --version"
    case ${command:-serve} in
    serve) flags+=" --web.listen-address --web.telemetry-path --web.systemd-socket" ;;
    check) flags+=" --json --syntax-only" ;;
    doctor) flags+=" --json --record" ;;
    stat) flags+=" --json -e -p -m -I" ;;
    *) flags+=" --json" ;;
    esac

    case $prev in
    -c | --config.file | --catalog | --record) _filedir ;;
    --path.rootfs) _filedir -d ;;
    --log.level) _pmu_exporter_offer "debug info warn error" ;;
    --log.format) _pmu_exporter_offer "logfmt json" ;;
    -p) _pmu_exporter_offer "basic system topdown cache tlb branch frequency memory power" ;;
    -e | -m | -I | --web.listen-address | --web.telemetry-path) ;;
    *)
        if [[ $cur == -* ]]; then
            _pmu_exporter_offer "$flags"
        elif [[ -z $command ]]; then
            _pmu_exporter_offer "$commands"
        fi
        ;;
    esac
}

complete -F _pmu_exporter pmu-exporter
