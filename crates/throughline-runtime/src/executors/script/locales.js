// QuickJS ignores locales and options. `localeCompare` gets Unicode's collation, and the rest
// refuse what they would ignore.
(collate) => {
  const typedArray = Object.getPrototypeOf(Int8Array);
  const methods = [
    ["toLocaleString", Object, Number, Date, Array, typedArray],
    ["toLocaleDateString", Date],
    ["toLocaleTimeString", Date],
    ["toLocaleLowerCase", String],
    ["toLocaleUpperCase", String],
  ];
  for (const [name, ...types] of methods) {
    for (const { prototype } of types) {
      const native = prototype[name];
      prototype[name] = function (locales, options) {
        if (locales === undefined && options === undefined) return native.call(this);
        throw new RangeError(`${name} takes no locale, options or time zone, since scripts have no Intl`);
      };
    }
  }

  String.prototype.localeCompare = function (other, locales, options) {
    const locale = (Array.isArray(locales) ? locales[0] : locales) ?? "und";
    if (options === undefined) return collate(`${this}`, `${other}`, locale, "variant", undefined);
    const { sensitivity = "variant", numeric, ...rest } = options;
    for (const name of Object.keys(rest)) {
      throw new RangeError(`localeCompare takes the options \`numeric\` and \`sensitivity\`, but not \`${name}\``);
    }
    return collate(`${this}`, `${other}`, locale, sensitivity, numeric === undefined ? undefined : Boolean(numeric));
  };
};
