package luaengine

import (
	"fmt"
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/number"
)

// jsonOptions are the settings of one cjson module. A switch is 0 or 1.
type jsonOptions struct {
	sparseConvert, sparseRatio, sparseSafe int
	encodeDepth, decodeDepth               int
	precision                              int
	keepBuffer                             int
	encodeInvalid, decodeInvalid           int // encodeInvalid may also be invalidAsNull
	markArrays                             int
}

const (
	invalidAsNull = 2
	// maxJSONDepth bounds recursion, whatever depth a script sets.
	maxJSONDepth = 4000
	// arrayMark is the field of a metatable that makes a table encode as an array.
	arrayMark = "__is_cjson_array"
)

func defaultJSONOptions() *jsonOptions {
	return &jsonOptions{
		sparseRatio: 2, sparseSafe: 10, encodeDepth: 1000, decodeDepth: 1000,
		precision: number.Precision, keepBuffer: 1, decodeInvalid: 1,
	}
}

// sharedJSONOptions are those of the global cjson. They last for one run.
func (e *Engine) sharedJSONOptions() *jsonOptions {
	if e.json == nil {
		e.json = defaultJSONOptions()
	}
	return e.json
}

func (e *Engine) jsonLibrary(options func() *jsonOptions) *table {
	return e.freeze(library{
		"encode": func(e *Engine) int { return jsonEncode(e, options()) },
		"decode": func(e *Engine) int { return jsonDecode(e, options()) },
		"new":    jsonNew,
		"encode_sparse_array": func(e *Engine) int {
			o := options()
			e.settingCount(3)
			return e.switchSetting(&o.sparseConvert) +
				e.intSetting(2, &o.sparseRatio, 0, math.MaxInt32) + e.intSetting(3, &o.sparseSafe, 0, math.MaxInt32)
		},
		"encode_max_depth":           oneSetting(func() int { return e.intSetting(1, &options().encodeDepth, 1, math.MaxInt32) }),
		"decode_max_depth":           oneSetting(func() int { return e.intSetting(1, &options().decodeDepth, 1, math.MaxInt32) }),
		"encode_number_precision":    oneSetting(func() int { return e.intSetting(1, &options().precision, 1, number.Precision) }),
		"encode_keep_buffer":         oneSetting(func() int { return e.switchSetting(&options().keepBuffer) }),
		"encode_invalid_numbers":     oneSetting(func() int { return e.switchSetting(&options().encodeInvalid, "null") }),
		"decode_invalid_numbers":     oneSetting(func() int { return e.switchSetting(&options().decodeInvalid) }),
		"decode_array_with_array_mt": oneSetting(func() int { return e.switchSetting(&options().markArrays) }),
	}, constants{"null": e.null, "_NAME": lua.LString("cjson"), "_VERSION": lua.LString("2.1.0")})
}

func jsonNew(e *Engine) int {
	const moduleBytes, moduleWork = 4 << 10, 1000
	e.allocate(moduleBytes)
	e.spend(moduleWork)
	options := defaultJSONOptions()
	module := e.jsonLibrary(func() *jsonOptions { return options })
	module.readOnly = false
	return e.push(module.value())
}

func oneSetting(apply func() int) builtin {
	return func(e *Engine) int {
		e.settingCount(1)
		return apply()
	}
}

// settingCount pads the arguments to count, so that results are not taken for them.
func (e *Engine) settingCount(count int) {
	e.checkArg(e.argCount() <= count, count+1, "found too many arguments")
	e.state.SetTop(count)
}

// intSetting sets a setting if argument n is given, and pushes its value.
func (e *Engine) intSetting(n int, setting *int, least, most int) int {
	value := optional(e, n, e.intArg, *setting)
	if value < least || value > most {
		e.failArg(1, fmt.Sprintf("expected integer between %d and %d", least, most))
	}
	*setting = value
	return e.pushInt(value)
}

// switchSetting is intSetting for a boolean, "off", "on" or another word.
func (e *Engine) switchSetting(setting *int, others ...string) int {
	words := append([]string{"off", "on"}, others...)
	switch e.arg(1) {
	case lua.LNil:
	case lua.LFalse:
		*setting = 0
	case lua.LTrue:
		*setting = 1
	default:
		*setting = slices.Index(words, e.choiceArg(1, words...))
	}
	if *setting > 1 {
		return e.push(lua.LString(words[*setting]))
	}
	return e.pushBool(*setting == 1)
}
