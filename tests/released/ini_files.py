"""Configuration files: every key, every way to type a value, and mistakes that are refused."""

GROUP = "[group g]\nevents = a\n"
EVENT = "[event e]\nspec = a\n"
TEXT = "[group g]\nevents = a,\n  b\n\n[event e]\nspec = c\nhelp = \u00e9\u20ac\U0001f600\n"
LONG = "long" * 60


def each(template, *values):
    """One file for each value, named after the line that holds it."""
    line = template.rsplit("\n", 1)[-1]
    return {ascii(line.replace("{}", value))[1:-1]: template.replace("{}", value)
            for value in values}


KEYS = {
    "every key of [server]": """[server]
listen = 127.0.0.1:1, [::1]:2, localhost:3, :4
metrics_path = /m
tls_cert_file = a.crt
tls_key_file = /a.key
tls_client_ca_file = "my ca"
users_file = ../users
token_file = token
""",
    "every key of [collector]": """[collector]
cpus = 0-3,8
isolated = count
aggregate = core
min_interval = 1ms
rescan_interval = 2s
grace_period = 3m
raw = true
reserve_counters = 4
catalog = tables, /opt/perfmon
""",
    "every key of [group]": """[group a]
presets = basic
events = b
metrics = c
mode = user
together = true
cpus = 1
cpu_model = GenuineIntel-6-55-*
cgroups = /system.slice/*.service
max_targets = 9
[group b]
events = d
pinned = true
processes = nginx
[group c]
events = e
required = true
pid_file = db.pid
""",
    "every key of [event] and [metric]":
        "[event e]\nspec = a, b\nhelp = One\n[metric m]\nexpr = e / 2\nwindow = 1m\nhelp = Two\n",
}

VALUES = {
    **each("[collector]\nraw = {}", "true", "Yes", "ON", "1", "false", "no", "Off", "0", "ture"),
    **each("[collector]\nmin_interval = {}", "0", "7us", "7ms", "7s", "7m", "7h", "1m30s",
           "1m 30s", "1.5s", "7 s", "7S", "7sec", "7min", "5", "-1s", "s"),
    **each("[collector]\nrescan_interval = {}", "1ms", "0"),
    **each("[collector]\naggregate = {}", "cpu", "Package", "numa_node", "machine", "socket"),
    **each("[collector]\nisolated = {}", "skip", "COUNT"),
    **each("[collector]\ncpus = {}", "ALL", "0, 2-3", "0 2", "1,", "1\ncpus = 5", "3-1"),
    **each("[collector]\nreserve_counters = {}", "0x10", "32", "33"),
    **each("[collector]\ncatalog = {}", "'my tables', b", '"a b, c"'),
    **each("[server]\nlisten = {}", ":1 :2", ":1\n  [::1]:2", "[fe80::1%eth0]:0", "10768"),
    **each("[server]\nmetrics_path = {}", "/", "metrics", "/-/ready"),
    **each(GROUP + "mode = {}", "all", "Kernel", "'user'", "both"),
    **each(GROUP + "max_targets = {}", "10000", "10001", "0"),
    **each(GROUP + "processes = {}", '"Web Content"', "a#1 'b ;c', \"d,e\" #f", '"a,b",', '"a,b"',
           "it's", "a;b ;c", '"a b', '""'),
    **each("[group g]\nevents = {}", "a b,c,", "a\nevents = b", '"a, b"', "'a', \"b\"",
           "sched:sched_switch", "cpu/x=1,y=2/u, {c,d}:k", "cpu/ x = 1, y = 2 /u { c d }",
           "cpu/x=1,\n  y=2/", "{a,\n  b}", "\n\ta # one\n\n  ; two\n\tb ; three", "a\n  b:c",
           "a,\nb", "msr/tsc, a", "{a", "a}", ""),
    **each(EVENT + "help = {}", "", "It's one,\n   and two ; it's a note", "a#b;c", "a # b",
           '"a ; b # c"', "'a ; b' ; c", "a = b: c", "; a", "#a", "(a\n  b = c)", "a\n  b == c",
           "\u201ca ; b\u201d", "a\u00a0b\u2007c\u2009d\u202fe\u3000f\u200bg\fh\vi", "\u00e0 b"),
    **each("[metric m]\nexpr = {}", "a if #SMT_on else b # note", "a +\n  #num_cpus", "#num_cpus",
           '"a / b"', "a\\-b / cpu@x\\=1@", "(a +\n  b) ; note", "a + * b", "a +\n\n  )"),
}

SYNTAX = {
    "upper case": "[GROUP G]\nEVENTS = A\nMode = USER",
    "no spaces": "[group g]\nevents=a,b\nmode=user",
    "tabs": "[group\tg]\nevents\t=\ta\t\nmode\t=\tuser",
    "colons": "[group g]\nevents: a:b\n  c\n  mode: user",
    "indented keys and headers": "  [group g]\n  events = a\n  mode = user\n  [collector]\n\traw=1",
    "a quoted name": '[ group  "g" ]\nevents = a',
    "comments": "; one\n# two\n  ; three\n[group g] ; four\nevents = a # five\n[collector]# six",
    "a comment straight after the separator": EVENT + "help =;a",
    "a long name": f"[group {LONG[:128]}]\nevents = a",
    "a long value": f"[group g]\nevents = {LONG}, b ; {LONG}\nmode = user",
    "a long comment": f"; {LONG} = x\n{GROUP}",
    "many blanks": "[group g]\n" + " " * 300 + "events =" + " " * 300 + "a" + " " * 300,
    "a name that is too long": f"[group {LONG[:129]}]\nevents = a",
    "a key outside a section": "raw = 1",
    "an unknown section": "[sever]",
    "an open header": "[server\n",
    "a key beside a header": "[server] listen = :1",
    "a repeated section": GROUP + GROUP,
    "a repeated key": "[collector]\nraw = 1\nraw = 1",
    "an empty group": "[group g]\n",
    "a line with no key": GROUP + "= b",
    "a comment before the separator": GROUP + "mode ; = user",
    "several mistakes": "[server]\ntls_key_file = k\nport = 1\nwhat\n[group]\nmode = x",
}

ENCODINGS = {
    "UTF-8": TEXT,
    "no final newline": TEXT.rstrip(),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "CR CR LF": TEXT.replace("\n", "\r\r\n"),
    "UTF-8 with a BOM": "\ufeff" + TEXT,
    "two files with BOMs, joined": "\ufeff" + TEXT.replace("[event", "\ufeff[event"),
    "UTF-16LE": ("\ufeff" + TEXT.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16BE": ("\ufeff" + TEXT).encode("utf-16-be"),
    "UTF-16 and a stray last byte": ("\ufeff" + TEXT).encode("utf-16-le") + b"\n",
    "UTF-16 with half a pair in a comment":
        ("\ufeff; \ud83d\n" + GROUP).encode("utf-16-le", "surrogatepass"),
    "UTF-16 with no BOM": TEXT.encode("utf-16-le"),
    "Latin-1": (EVENT + "help\u00a0=\u00a0caf\u00e9").encode("latin-1"),
    "no-break spaces": TEXT.replace(" ", "\u00a0"),
    "the end mark of DOS": TEXT + "\x1a",
    "a NUL": GROUP + "; \0",
    "a control character": GROUP + "\n\x7fELF",
}

FILES = KEYS | VALUES | SYNTAX | ENCODINGS
