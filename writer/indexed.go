package writer

// trend follows a chunk's integers until one is less than the one before.
type trend struct {
	last  int64
	rises int
	fell  bool
}

func (t *trend) onlyRises(v *Vector) bool {
	if !t.fell {
		follow(t, v.Int32)
		follow(t, v.Int64)
	}
	return !t.fell && t.rises >= manyRises
}

func follow[T int32 | int64](t *trend, values []T) {
	for _, v := range values {
		if t.fell = int64(v) < t.last; t.fell {
			return
		}
		if int64(v) > t.last {
			t.last, t.rises = int64(v), t.rises+1
		}
	}
}

// takeIndexed adds v's values as dictionary ids, or declines and changes nothing.
func (c *column) takeIndexed(v *Vector) bool {
	stored, present := v.count(c.storage), v.present(c.storage)
	if present == 0 {
		return true
	}
	p := c.openPage()
	values, ids := push[int32](p.values, present)
	p.values = values[:len(p.values)]
	storedIDs := ids
	if len(v.Index) > 0 {
		var scratch []byte
		scratch, storedIDs = push[int32](nil, stored)
		defer freeBuffer(scratch)
	}
	c.references += present
	// Small batches come between those of many other tables, which take their share of the cache.
	c.dict.fewKeys = min(cachedKeysBudget/len(c.file.columns), 2*stored)
	before := c.dict.entries
	mustKeep := c.storage == inSpans && c.references >= wideFanOut*(c.lookups+stored)
	// Short strides while the dictionary is young find unique values out early.
	for from := 0; from < stored; {
		n := min(stored-from, max(c.lookups, 64), 4096)
		if c.storage == inSpans && !c.hasRoomFor(v.Spans[from:from+n], mustKeep) {
			c.dict.entries = before
			return false
		}
		c.dict.lookUp(storedIDs[from:from+n], v, from)
		c.lookups += n
		from += n
		if !mustKeep && !c.dictionaryPays() {
			c.dict.entries = before
			return false
		}
	}
	if len(v.Index) > 0 {
		gatherInt32(ids, storedIDs, v.Index)
	}
	p.values = values
	if size := len(c.dict.data); size >= max(firstPageSize, 4*c.dictProbed) {
		c.dictRatio, c.dictProbed = c.file.codec.sampleRatio(c.dict.data), size
	}
	return true
}

// hasRoomFor keeps huge values out of the dictionary, unless many rows share them.
func (c *column) hasRoomFor(spans []Span, mustKeep bool) bool {
	limit := 4 * maxDictionaryBytes
	if mustKeep {
		limit = 1 << 30
	}
	room := limit - len(c.dict.data)
	return c.last.size < int64(room) || spanBytes(spans) < room
}

// dictionaryPays predicts whether the distinct values will fit. Among n draws
// from D values about n*n/2D are repeats, so few repeats mean a large D.
func (c *column) dictionaryPays() bool {
	distinct := len(c.dict.keys)
	limit := min(c.maxDictEntries, maxDictionaryBytes/(len(c.dict.data)/distinct))
	repeats := c.lookups - distinct
	return distinct <= limit && int64(c.lookups)*int64(distinct) <= 2*int64(limit)*int64(repeats+8)
}

func (c *column) giveUpDictionary(todo *pageList) {
	if c.open == nil || c.dictPages > 0 || !c.open.spellOut(&c.dict.entries) {
		c.sealAtDictionaryEnd(todo)
	}
	c.plain = true
	c.dict.forget()
	if c.dictPages == 0 {
		c.dict.entries = entries{}
	}
}

// sealAtDictionaryEnd seals the open page. Nulls alone need no dictionary.
func (c *column) sealAtDictionaryEnd(todo *pageList) {
	if c.dictPages == 0 && c.dictEntries() == 0 {
		c.plain = true
	}
	c.seal(todo)
}
