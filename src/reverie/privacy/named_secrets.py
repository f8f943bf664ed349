"""Secrets that have no shape, and are known by what leads up to them: a setting, a flag, a header or a sentence."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from reverie.privacy import judges
from reverie.privacy.patterns import BREAK, QUOTE, SPACE, Found, compiled
from reverie.privacy.setting_values import Value, read_value
from reverie.privacy.tokens import provider_names


class Rule(NamedTuple):
    kind: str
    lead: str  # It ends where the value, or its opening quote, begins.
    judge: Callable[[Value], bool]
    ahead: str = rf"""(?:[br]?{QUOTE})?[^\s"']\S{{3}}"""  # How such a value begins. It spares most leads a closer look.
    exactly: str | None = None  # The value, for one that neither quotes nor spaces delimit.
    # A short piece of every match. Screening all history for the whole of a rule that skips words would be slow.
    clue: str | None = None

    @property
    def pattern(self) -> str:
        return f"(?:{self.lead})(?:{self.ahead})"


_STAGE = r"(?:[_-]?(?i:base|data|value|prod|production|staging|dev|live|old|new|base64|hex|v?[0-9]))?"
_PASSWORD_WORDS = r"passw(?:or)?d|pass_?phrase|passcode|mnemonic|seed_?phrase|[_.-]pwd?|\bpwd?|[_.-]pass|\bpass|\bpsk"
_PASSWORD = rf"(?:(?i:{_PASSWORD_WORDS})|[a-z]Pass){_STAGE}"
_KEY_KINDS = (
    "api|access|secret|private|account|encryption|signing|master|licen[cs]e|auth|app|client|subscription|service|role|"
    "admin|shared|session|hmac|jwt|deploy|write|unseal|recovery|crypto|aes|consumer|openai|anthropic"
)
_KEY_ENDINGS = "_KEYS?|_PAT|_SALT|_PEPPER|_HMAC"
_SETTERS = r"define|[sg]etenv|setProperty|setHeader|\.(?:get|put|set|fill|type)"
_TYPE = r"(?:: ?(?:str|[sS]tring|&str|bytes|Final|Final\[str\]|ClassVar|ClassVar\[str\]) )?"
_ASSIGNED = (
    rf"(?:{QUOTE}\]?|\*\*)?{SPACE}*{_TYPE}(?::=|=>|\?=|[:=])(?:\*\* )?{SPACE}*(?:[>|]-?{BREAK}{SPACE}+|\[\]byte\()?"
)
_THEN = rf"(?: |{QUOTE}, ?)"  # What parts a flag from its value, in a command line or in a list.
_ARGUMENTS = r"(?: [^\s|;&]+){0,10}? "
_EARLIER_ARGUMENTS = r"(?:[^\s,()]+, ?){1,2}"
_KEY_AHEAD = rf"""(?:[br]?{QUOTE}[^\s"']*[0-9]|{QUOTE}?(?:[^\s"'(\\]*[0-9][^\s"'0-9\\]*[0-9]|[A-Za-z0-9+/]{{20}}))"""
_DIGIT_AHEAD = rf"""{QUOTE}?[^\s"']{{0,24}}[0-9]"""
_IS = r"(?:is|was|(?:will|should) be|has been)(?: now| still| just| (?:re)?set to| changed to)?"
_SAID = rf"(?: (?:for|of|to|on|in)(?: [\w.@'-]+){{1,5}}?)?(?: {_IS}:?|'s| to| as|:) "
_SAID_START = r"(?: (?:for|of|to|on|in|is|was|will be|should be|has been|as):? |'s |: [0-9]{4})"
_NAME_END = rf"(?:(?i:passw(?:or)?d|pass|phrase|pwd|_pw|secret|token|key)|_PAT|_SALT){_STAGE}"
_TOOL_FLAGS = [
    (r"redis-cli|valkey-cli", "-a "),
    (r"(?:docker|podman|helm registry|az|oc|cf|skopeo) login|sshpass|cqlsh|mongo(?:sh|dump|restore)?", "-p ?"),
    (r"mysql\w*|mariadb|7z|unrar", "-p"),
    (r"twine upload|poetry publish|uv publish|vsce publish", "-p "),
    (r"ssh-keygen", "-[NP] "),
    (r"sqlcmd|bcp|zip|mosquitto_[ps]ub|ipmitool", "-P ?"),
    (r"ldap(?:search|add|modify|whoami)", "-w "),
    (r"lftp", r"-u \w+,"),
    (r"smbclient", rf"-U {QUOTE}?\w+%"),
]


@cache
def _key_name() -> str:
    kinds = "|".join([_KEY_KINDS, *provider_names()])
    return rf"(?:(?i:secret|token|(?:{kinds})[_. -]?key|\bauth|_auth|credentials?)|{_KEY_ENDINGS}){_STAGE}"


def _is_by_name(value: Value) -> bool:
    """For a name that stands apart from its value, which is then a literal."""
    name = re.findall(rf"[\w.-]*(?:{_PASSWORD}|{_key_name()})", value.lead)[-1]
    literal = value._replace(name=name, quote='"', is_variable=name.isupper())
    return judges.is_password(literal) if re.search(f"(?:{_PASSWORD})$", name) else judges.is_key(literal)


def _is_default(value: Value) -> bool:
    return value.is_quoted and _is_by_name(value)


@cache
def _rules() -> list[Rule]:
    key, header = _key_name(), rf"(?i:authorization){_ASSIGNED}{QUOTE}?"
    name = rf"(?:{_PASSWORD}|{key})"
    commands = "|".join(rf"(?:{tools}){_ARGUMENTS}{flag}" for tools, flag in _TOOL_FLAGS)
    token = r"[\w.~+/-]{16,}=*"
    word = r"""[^\s"'\\]"""
    return [
        Rule(
            "url-password",
            r""":\\?/\\?/[^\s/:"'\\?#]{0,64}:""",
            judges.is_in_url,
            r"""[^\s"']{3,128}@""",
            r"""(?:[^\s/"'?#]{3,128}|[^\s"'@]{3,128})(?=@[\w\[$])""",
            clue=r"""://[^\s/:"'\\]*:[^\s"']+@|:\\/\\/""",
        ),
        Rule("credential", r"https?://", judges.is_generated, r"\w{24,}@", r"\w+(?=@)"),
        Rule("basic-credential", rf"{header}(?i:basic) ", judges.is_basic, exactly=r"[A-Za-z0-9+/]{8,}=*"),
        Rule(
            "credential", rf"(?i:bearer) |{header}(?:(?i:token|api-?key|bot) )?", judges.is_generated, _KEY_AHEAD, token
        ),
        Rule("cookie", rf"(?i:set-cookie){_ASSIGNED}{QUOTE}?", judges.is_cookie, r"[\w.-]+=", r"""[\w.-]+=[^\s;"']+"""),
        Rule(
            "cookie",
            rf"(?:(?i:cookie){QUOTE}?: ?|--cookie ){QUOTE}?",
            judges.is_cookie,
            r"[\w.-]+=",
            r"""[\w.-]+=[^\s;"'`]+(?:; ?[\w.-]+=[^\s;"'`]*)*""",
        ),
        Rule(
            "password",
            r"(?i:(?:with|encrypted|login|(?:user|role) \S+) password|identified (?:with \w+ )?by"
            r"|set password for \S+ =) ",
            judges.is_in_sql,
            clue=r"(?i:password \\*'|identified (?:with|by) |set password for )",
        ),
        Rule(
            "password",
            rf"login {word}+(?:{SPACE}|{BREAK})+password |requirepass |masterauth ",
            judges.is_literal,
            clue=r"(?:  |\\t|\\n|[\t\n])password |login \S+ password |requirepass |masterauth ",
        ),
        Rule("password", rf"{_PASSWORD}{_ASSIGNED}", judges.is_password),
        Rule("credential", rf"{key}{_ASSIGNED}", judges.is_key, _KEY_AHEAD),
        Rule("credential", r"(?:SECRET|SECRET_KEY|TOKEN|API_KEY)=", judges.is_key),
        # A name with its value apart: in Kubernetes and XML, or as two arguments.
        Rule(
            "credential",
            rf"{name}(?:{QUOTE},?|{SPACE}|{BREAK})(?:{SPACE}|{BREAK})*{QUOTE}?(?:Parameter)?[vV]alue{QUOTE}? ?[:=] ?",
            _is_by_name,
            clue=rf"{_NAME_END}{QUOTE}?,?(?:{SPACE}|{BREAK})*{QUOTE}?(?:Parameter)?[vV]alue{QUOTE}? ?[:=]",
        ),
        # A default: of a Terraform variable, or for a setting that the environment lacks.
        Rule(
            "credential",
            rf"{name}(?:{QUOTE} \{{(?:{SPACE}|{BREAK})*default{SPACE}*= |(?:{QUOTE}\])? (?:\|\||\?\?) )",
            _is_default,
            _DIGIT_AHEAD,
            clue=rf"{_NAME_END}(?:{QUOTE} \{{(?:{SPACE}|{BREAK})*default|(?:{QUOTE}\])? (?:\|\||\?\?) {QUOTE})",
        ),
        Rule(
            "password",
            r"\| (?i:password) +\| +",
            judges.is_said,
            _DIGIT_AHEAD,
            clue=rf"(?i:password) +\| +{_DIGIT_AHEAD}",
        ),
        Rule(
            "credential",
            rf"(?:{_SETTERS})\( ?{QUOTE}#?[\w.-]*{name}{QUOTE}, ?",
            _is_default,
            clue=rf"{_NAME_END}{QUOTE}, ?{_DIGIT_AHEAD}",
        ),
        Rule(
            "credential",
            rf"(?:ENV|set|setx|set -g?x|setenv|config(?: --\w+)?) [\w./:]*{name} (?:--body |-b )?",
            _is_by_name,
            _DIGIT_AHEAD,
            clue=rf"{_NAME_END} (?:--body |-b )?{QUOTE}?[A-Za-z_!#*-]*[0-9][^ ]{{2}}",
        ),
        Rule(
            "password",
            rf"(?:<(?:key>)?\w*| name={QUOTE}[\w.]*){name}(?:{QUOTE}?>|</key>(?:{SPACE}|{BREAK})*<string>)",
            _is_by_name,
            r"[^\s<]{4}",
            r"[^\s<]+(?=</)",
            clue=rf"{_NAME_END}(?:{QUOTE}?>[^\s<]+</|</key>)",
        ),
        Rule(
            "password",
            rf"-(?:(?:password|passwd|passphrase|storepass|keypass){_THEN}|pass )(?:pass:)?",
            judges.is_flag_argument,
        ),
        Rule(
            "credential",
            rf"--[\w-]*{key}{_THEN}|vault login |authtoken |(?i:unseal|recovery) [kK]ey \d: ",
            judges.is_generated,
            _KEY_AHEAD,
            clue=rf"{_NAME_END} {_KEY_AHEAD}|vault login |[kK]ey \d: ",
        ),
        Rule(
            "password",
            commands,
            judges.is_argument,
            clue="|".join(rf"""(?:{tools}) (?:[^|;&\\\n]* )?{flag}""" for tools, flag in _TOOL_FLAGS),
        ),
        Rule("password", rf" (?:-u|--user) {QUOTE}?[\w.@-]+:", judges.is_spoken, exactly=r"""[^\s"'`]+"""),
        Rule("password", rf"[sS]etPassword\(|ConvertTo-SecureString |auth=\({QUOTE}\w+{QUOTE}, ?", judges.is_said),
        Rule(
            "password",
            rf"(?:\.password|withPassword)\(|(?:\.login|Credentials?|BasicAuth|getConnection)\({_EARLIER_ARGUMENTS}",
            judges.is_quoted_password,
            rf"{QUOTE}{word}*[0-9]{word}*{QUOTE}\)",
        ),
        Rule("password", r"(?:jdbc:oracle:\w+:|sqlplus (?:-[sSL] )?)\w+/", judges.is_literal, exactly=r"[^\s@]+(?=@)"),
        Rule(
            "password",
            r"htpasswd -\w*b\w* \S+ \S+ |rabbitmqctl (?:add_user|change_password) \S+ |net user \S+ ",
            judges.is_argument,
        ),
        Rule(
            "password",
            rf"echo (?:-n )?{QUOTE}?(?:\w+:)?",
            judges.is_literal,
            r"\S{4,200} ?\| ?(?:sudo -S|(?:sudo )?chpasswd|docker login|podman login)",
            r"""[^\s"']+(?=["']? ?\|)""",
            clue=r"\| ?(?:sudo -S|(?:sudo )?chpasswd|docker login|podman login)",
        ),
        Rule("password", r":5432:[\w*-]+:[\w*-]+:", judges.is_argument),
        Rule("password", r"\w:", judges.is_literal, r"""[^\s"':]{4,64}@tcp\(""", r"\S+(?=@tcp\()", clue=r"@tcp\("),
        Rule("credential", r"[?&](?:sig|X-Amz-Signature)=", judges.is_generated, _KEY_AHEAD, r"[\w%+/=-]+"),
        Rule(
            "password",
            rf"(?i:password|passphrase|passcode|\bmy pass|\bpin(?: code)?){_SAID}",
            judges.is_said,
            clue=rf"(?i:password|passphrase|passcode|my pass| pin|pin code){_SAID_START}|PIN ",
        ),
        Rule("password", r"(?i:password) ", judges.is_spoken, _DIGIT_AHEAD),
        Rule(
            "password",
            r"(?i:passwort ist|contraseña es|mot de passe est|password is generated for \S+:) ",
            judges.is_said,
        ),
        Rule("password", r"(?i:creds|credentials|login)(?: are| is|:) [\w.@-]+ / ", judges.is_spoken, _DIGIT_AHEAD),
        Rule("credential", r"(?i:(?:this|the|my) (?:token|api key)) ", judges.is_generated, _KEY_AHEAD),
        Rule("credential", rf"(?i:token|secret|(?:{_KEY_KINDS}|my) key){_SAID}", judges.is_said_key, _KEY_AHEAD),
        Rule(
            "password",
            r"(?i:\buse) ",
            judges.is_spoken,
            r"\S{6,64} (?:as|for) (?:the|my|your) (?:\w+ )?password",
            clue=r" (?:as|for) (?:the|my|your) (?:\w+ )?password",
        ),
    ]


def suspect_names() -> str:
    """A pattern that matches wherever such a secret may lie, even inside JSON."""
    return _uncounted("|".join(rule.clue or rule.pattern for rule in _rules()))


def _uncounted(pattern: str) -> str:
    """It matches all that the pattern does, with a far smaller automaton."""
    return re.sub(r"\{(\d+),\d+\}\??", r"{\1,}", pattern).replace(r"\b", "")


@cache
def _any_lead() -> Any:
    return compiled("|".join(rule.pattern for rule in _rules()), captures=False)


@cache
def _leads() -> list[tuple[Rule, re.Pattern[bytes]]]:
    return [(rule, re.compile(f"(?:{rule.lead})(?={rule.ahead})".encode())) for rule in _rules()]


def find_named(text: bytes) -> Iterator[Found]:
    position = 0
    while match := _any_lead().search(text, position):
        start = match.start()
        found = _secret_after(text, start)
        if found:
            yield found
        position = found.end if found else start + 1


def _secret_after(text: bytes, start: int) -> Found | None:
    for rule, lead in _leads():
        if match := lead.match(text, start):
            value = read_value(text, start, match.end(), rule.exactly)
            if value and rule.judge(value):
                return Found(value.start, value.end, rule.kind)
    return None
