#include "jobs/streaming/properties.h"

#define INPUT "mapreduce.input.fileinputformat."
#define OUTPUT "mapreduce.output.fileoutputformat."

static const char *const twins[][2] = {
    {"mapreduce.job.id", "mapred.job.id"},
    {"mapreduce.job.name", "mapred.job.name"},
    {"mapreduce.job.maps", "mapred.map.tasks"},
    {"mapreduce.job.reduces", "mapred.reduce.tasks"},
    {"mapreduce.task.id", "mapred.tip.id"},
    {"mapreduce.task.attempt.id", "mapred.task.id"},
    {"mapreduce.task.partition", "mapred.task.partition"},
    {"mapreduce.task.ismap", "mapred.task.is.map"},
    {"mapreduce.map.input.file", "map.input.file"},
    {"mapreduce.map.input.start", "map.input.start"},
    {"mapreduce.map.input.length", "map.input.length"},
    {"mapreduce.task.timeout", "mapred.task.timeout"},
    {"mapreduce.map.maxattempts", "mapred.map.max.attempts"},
    {"mapreduce.reduce.maxattempts", "mapred.reduce.max.attempts"},
    {"mapreduce.task.io.sort.mb", "io.sort.mb"},
    {"mapreduce.task.io.sort.factor", "io.sort.factor"},
    {"mapreduce.map.sort.spill.percent", "io.sort.spill.percent"},
    {"mapreduce.map.output.compress", "mapred.compress.map.output"},
    {INPUT "inputdir", "mapred.input.dir"},
    {INPUT "split.minsize", "mapred.min.split.size"},
    {INPUT "split.maxsize", "mapred.max.split.size"},
    {INPUT "input.dir.recursive", "mapred.input.dir.recursive"},
    {OUTPUT "outputdir", "mapred.output.dir"},
    {OUTPUT "compress", "mapred.output.compress"},
    {OUTPUT "compress.codec", "mapred.output.compression.codec"},
    {OUTPUT "compress.type", "mapred.output.compression.type"},
    {"mapreduce.input.linerecordreader.line.maxlength", "mapred.linerecordreader.maxlength"},
    {"mapreduce.input.keyvaluelinerecordreader.key.value.separator",
     "key.value.separator.in.input.line"},
    {"mapreduce.input.lineinputformat.linespermap", "mapred.line.input.format.linespermap"},
    {"mapreduce.output.textoutputformat.separator", "mapred.textoutputformat.separator"},
    {"mapreduce.map.output.key.field.separator", "map.output.key.field.separator"},
    {"mapreduce.job.partitioner.class", "mapred.partitioner.class"},
    {"mapreduce.job.output.key.comparator.class", "mapred.output.key.comparator.class"},
    {"mapreduce.job.output.group.comparator.class", "mapred.output.value.groupfn.class"},
    {"mapreduce.partition.keycomparator.options", "mapred.text.key.comparator.options"},
    {"mapreduce.partition.keypartitioner.options", "mapred.text.key.partitioner.options"},
    {"mapreduce.job.cache.files", "mapred.cache.files"},
    {"mapreduce.job.cache.archives", "mapred.cache.archives"},
};

const char *property_twin(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        for (int side = 0; side < 2; side++)
            if (!strcmp(name, twins[i][side]))
                return twins[i][!side];
    return NULL;
}

const char *property_value(const json_t *properties, const char *name)
{
    const json_t *value = json_object_get(properties, name);
    return json_string_value(value ? value : json_object_get(properties, property_twin(name)));
}

bool properties_check(const json_t *properties, Options *options)
{
    static const struct {
        const char *name, *way_out;
    } unsupported[] = {
        {"mapreduce.job.output.group.comparator.class", "find the groups in the reducer"},
        {"stream.recordreader.class", "set textinputformat.record.delimiter"},
        {"mapreduce.job.cache.files", "use -files (job.files)"},
        {"mapreduce.job.cache.archives", "unpack it and use -files (job.files)"},
        {"mapreduce.map.env", "use -cmdenv (job.env)"},
        {"mapreduce.reduce.env", "use -cmdenv (job.env)"},
        {"mapred.child.env", "use -cmdenv (job.env)"},
        {"mapred.mapper.class", "use -mapper (job.mapper)"},
        {"mapred.combiner.class", "use -combiner (job.combiner)"},
        {"mapred.reducer.class", "use -reducer (job.reducer)"},
        {"mapred.input.format.class", "use -inputformat (input.format)"},
        {"mapred.output.format.class", "use -outputformat (output.format)"},
    };
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (property_value(properties, unsupported[i].name))
            return options_fail(options, NULL,
                                "the property %s would change the result and is not supported; %s",
                                unsupported[i].name, unsupported[i].way_out);
    return true;
}
