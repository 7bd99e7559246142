/* Stands in for a module that Redis 8 bundles: it claims the name NAME, or fails if that is taken. */

int RedisModule_OnLoad(void **context) {
    int (*get_api)(const char *, void *) = (int (*)(const char *, void *))context[0];
    int (*name_is_taken)(const char *);
    void (*set_attributes)(void *, const char *, int, int);

    get_api("RedisModule_IsModuleNameBusy", &name_is_taken);
    get_api("RedisModule_SetModuleAttribs", &set_attributes);
    if (name_is_taken(NAME)) return 1;
    set_attributes(context, NAME, 1, 1);
    return 0;
}
