"""Describes the Python API and loaded settings as JSON, for the release and for today alike."""

import inspect
import json
import os
import typing

import panelist

_NEUTRAL_TYPES = (type(None), bool, int, float, str, tuple)


def plain(value):
    """Return a loaded team or setting as JSON data, with names for its functions and files."""

    def simplify(item):
        if hasattr(item, "model_fields_set"):
            return dict(item)
        return os.path.basename(item) if isinstance(item, os.PathLike) else item.__name__

    return json.loads(json.dumps(value, default=simplify), parse_constant=str)


def differences(released, today, place=""):
    """List the released values that are now missing or different. New keys are no difference."""
    if isinstance(released, dict) and isinstance(today, dict):
        found = []
        for key, value in released.items():
            if key in today:
                found += differences(value, today[key], f"{place}.{key}")
            else:
                found.append(f"{place}.{key} is gone")
        return found
    if isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        return differences(dict(enumerate(released)), dict(enumerate(today)), place)
    return [] if released == today else [f"{place} was {released!r} and is {today!r}"]


def signature(function):
    """Describe what a caller relies on, in such a way that a compatible change only adds keys."""
    positions, keywords, defaults, required, variadic = {}, {}, {}, [], {}
    for index, parameter in enumerate(inspect.signature(function).parameters.values()):
        name, kind, default = parameter.name, parameter.kind, parameter.default
        if kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            if options := _unpacked_options(parameter):
                keywords |= dict.fromkeys(options, True)
            else:
                variadic[kind.name] = True
            continue
        if kind != parameter.KEYWORD_ONLY:
            positions[str(index)] = name
        if kind != parameter.POSITIONAL_ONLY:
            keywords[name] = True
        if default is parameter.empty:
            required.append(name)
        elif isinstance(default, _NEUTRAL_TYPES):
            defaults[name] = repr(default)
        else:
            defaults[name] = getattr(default, "__name__", "made for each call")
    return {
        "async": inspect.iscoroutinefunction(function),
        "positions": positions,
        "keywords": keywords,
        "defaults": defaults,
        "variadic": variadic,
        "required": required,
    }


def _unpacked_options(parameter):
    if typing.get_origin(parameter.annotation) is typing.Unpack:
        return list(typing.get_args(parameter.annotation)[0].__annotations__)
    return []


def signature_breaks(released, today):
    """List the ways in which a call that the release accepted would now fail or differ."""
    newly_required = [name for name in today["required"] if name not in released["required"]]
    rest = {key: value for key, value in released.items() if key != "required"}
    return differences(rest, today) + [f"{name} is now required" for name in newly_required]


def python_api():
    """Describe every exported name, and the objects that a program gets from them."""
    subjects = {name: getattr(panelist, name) for name in panelist.__all__}
    instances = _instances()
    subjects |= {name: type(instances[name]) for name in instances if name not in subjects}
    signatures, attributes, bases = {}, {}, {}
    for name, subject in subjects.items():
        if inspect.isfunction(subject):
            signatures[name] = signature(subject)
            continue
        bases[name] = [base.__name__ for base in subject.__mro__[1:] if _is_public_class(base)]
        if issubclass(subject, Exception):
            continue
        if name in panelist.__all__:
            signatures[name] = signature(subject)
        owner = instances.get(name, subject)
        attributes[name] = [member for member in dir(owner) if not member.startswith("_")]
        for member in attributes[name]:
            if inspect.isroutine(getattr(subject, member, None)):
                signatures[f"{name}.{member}"] = signature(getattr(subject, member))
    return {"signatures": signatures, "attributes": attributes, "bases": bases}


def _is_public_class(base):
    return base.__module__ == "builtins" or base.__name__ in panelist.__all__


def _instances():
    def clerk(transcript):
        return "Noted."

    built = panelist.GroupChatBuilder().participants([clerk]).max_rounds(1).build()
    result = built.run("Note this.")
    return {
        "Agency": panelist.Agency([clerk]),
        "GroupChat": panelist.GroupChat([clerk]),
        "InteractiveGroupChat": panelist.InteractiveGroupChat(agents=[clerk]),
        "a built chat": built,
        "a built chat's result": result,
        "a message": result.messages[0],
    }
