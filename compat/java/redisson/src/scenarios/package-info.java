/** What an app does with Redisson. All scenarios run at once, so each keeps to names of its own. */
package scenarios;
